#include "ui/graph/graph_view.h"

#include <QEvent>
#include <QPainter>
#include <QResizeEvent>
#include <algorithm>
#include <utility>

#include "ui/graph/legend.h"
#include "ui/graph/minimap.h"
#include "ui/logic/graph/opening.h"
#include "ui/logic/graph/stepping.h"
#include "ui/state/appearance.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"

namespace spanlight::ui {
namespace {

constexpr double kOverlayInset = 10;

const PlacedItem* placed_item(const Scene& scene, const ItemKey& key) {
  const std::optional<ItemId> id = scene.tree->find(key);
  return id && scene.positions.contains(*id) ? scene.showing(*id) : nullptr;
}

/// The item nearest to `point` that both scenes show.
std::optional<ItemKey> nearest_common(const Scene& before, const Scene& after, QPointF point) {
  std::optional<ItemKey> nearest;
  double least = 0;
  for (const PlacedItem& item : before.items) {
    const double distance = (to_qt(item.rect).topLeft() - point).manhattanLength();
    const ItemKey& key = (*before.tree)[item.id].key;
    if (item.is_listed || (nearest && distance >= least) || placed_item(after, key) == nullptr) continue;
    nearest = key;
    least = distance;
  }
  return nearest;
}

/// Whether the area meets a box's header, or the first line of a card.
bool has_title_within(const Scene& scene, const QRectF& area) {
  for (size_t index = 0; index < scene.items.size();) {
    const PlacedItem& item = scene.items[index];
    const bool is_met = to_qt(item.rect).intersects(area);
    if (is_met && area.top() < item.rect.top + kHeaderHeight) return true;
    index = is_met && item.is_open ? index + 1 : item.end;
  }
  return false;
}

}  // namespace

GraphView::GraphView(OpenModel& model, const Results& results, SharedSelection& selection,
                     const Appearance& appearance, LayoutThread& layouts, Subject subject)
    : model_(model),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      layouts_(layouts),
      subject_(subject),
      legend_(new LegendBar(this)),
      minimap_(new Minimap(*this)) {
  legend_->setObjectName("legend");
  show_minimap(true);
  connect(&results, &Results::verification_changed, this, &GraphView::refresh_marks);
  connect(&model, &OpenModel::changed, this, &GraphView::start_over);
  connect(&model, &OpenModel::stage_changed, this, &GraphView::catch_up);
  connect(&results, &Results::outdated, this, &GraphView::refresh_marks);
  connect(&selection, &SharedSelection::changed, this, &GraphView::follow_selection);
  connect(&results, &Results::times_changed, this, &GraphView::refresh_marks);
  connect(&appearance, &Appearance::colouring_changed, this, &GraphView::refresh_marks);
  connect(&appearance, &Appearance::naming_changed, this, &GraphView::lay_out);
}

void GraphView::start_over(bool same_file) {
  const std::optional<std::vector<std::string>> were_open = same_file ? open_scopes() : std::nullopt;
  tree_.reset();
  pending_.reset();
  // Where only the plan has changed, the old picture stays until the new one can take its place.
  if (!same_file || !scene_ || !same_origins(scene_->tree->model().origins, model_.info()->origins)) {
    scene_.reset();
    hovered_ = nullptr;
    picked_.reset();
    open_.reset();
    requested_scopes_ = were_open;
    fonts_ = {};
    revealed_.clear();
    next_move_ = selection_.current().empty() ? Move::Fit : Move::Reveal;
  }
  refresh_marks();
  catch_up();
  if (isVisible() && subject_ == Subject::SourceStage) model_.fetch_source();
}

void GraphView::showEvent(QShowEvent* /*event*/) {
  if (subject_ == Subject::SourceStage) model_.fetch_source();
  catch_up();
}

std::shared_ptr<const StageIndex> GraphView::stage() const {
  return subject_ == Subject::SourceStage ? model_.source() : model_.stage();
}

void GraphView::catch_up() {
  const std::shared_ptr<const StageIndex> newest = stage();
  if (!isVisible() || !newest) return;
  const bool is_new_stage = !tree_ || &tree_->stage() != newest.get();
  if (!is_new_stage && next_move_ < Move::Reveal) return;
  if (tree_ && is_at_selection_) next_move_ = std::max(next_move_, Move::Reveal);
  if (is_new_stage) tree_ = std::make_shared<const BoxTree>(model_.info(), newest);
  if (!open_) open_ = requested_scopes_ ? boxes_named(*tree_, *requested_scopes_) : initially_open(*tree_);
  const OpenBoxes were_revealed = revealed_;
  std::vector<ItemId> items;
  if (next_move_ >= Move::Reveal) {
    items = items_to_reveal(*tree_, selection_.current(), selection_.coverage());
    if (!items.empty()) revealed_ = boxes_revealing(*tree_, items);
    std::erase_if(revealed_, [this](const ItemKey& key) { return open_->contains(key); });
  }
  if (is_new_stage || pending_ || revealed_ != were_revealed) return lay_out();
  go_to(items, std::exchange(next_move_, Move::HoldStill));
}

void GraphView::follow_selection(const QObject* picker) {
  if (scene_) marks_.select(*scene_->tree, selection_.current(), selection_.coverage());
  viewport()->update();
  minimap_->redraw();
  if (picker != this) picked_.reset();
  is_at_selection_ = picker != this && !selection_.current().empty();
  if (!is_at_selection_) return;
  next_move_ = Move::Reveal;
  catch_up();
}

void GraphView::toggle(const PlacedItem& box) {
  const Item& item = (*scene_->tree)[scene_->card_showing(box.id).id];
  if (!item.can_close()) return;
  open_->merge(std::exchange(revealed_, {}));
  if (open_->erase(item.key) == 0) open_->insert(item.key);
  anchor_ = item.key;
  is_at_selection_ = false;
  lay_out();
}

void GraphView::open_all() {
  if (!tree_) return;
  open_ = opened_further(*tree_, all_open());
  // A small first picture is shown enlarged, which would leave little of this one in sight.
  if (zoom() > 1) zoom_by(1 / zoom());
  lay_out();
}

void GraphView::reset_boxes() {
  if (!tree_) return;
  open_ = initially_open(*tree_);
  revealed_.clear();
  is_at_selection_ = false;
  next_move_ = Move::Fit;
  lay_out();
}

std::optional<std::vector<std::string>> GraphView::open_scopes() const {
  const BoxTree* tree = tree_ ? tree_.get() : (scene_ ? scene_->tree.get() : nullptr);
  return tree != nullptr && open_ ? names_of(*tree, all_open()) : requested_scopes_;
}

void GraphView::set_open_scopes(std::vector<std::string> names) {
  requested_scopes_ = std::move(names);
  open_.reset();
  revealed_.clear();
  if (!tree_) return;
  open_ = boxes_named(*tree_, *requested_scopes_);
  lay_out();
}

OpenBoxes GraphView::all_open() const {
  OpenBoxes open = *open_;
  open.insert(revealed_.begin(), revealed_.end());
  return open;
}

void GraphView::lay_out() {
  if (!tree_) return;
  pending_ = std::make_shared<LayoutThread::Done>([this](Scene scene) { adopt(std::move(scene)); });
  layouts_.arrange(tree_, all_open(), appearance_.naming(), pending_);
}

void GraphView::adopt(Scene scene) {
  pending_.reset();
  hovered_ = nullptr;
  const std::shared_ptr<const Scene> before =
      std::exchange(scene_, std::make_shared<const Scene>(std::move(scene)));
  // Marks do not depend on which boxes are open.
  if (!before || before->tree != scene_->tree) refresh_marks();
  std::optional<ItemKey> anchor = std::exchange(anchor_, std::nullopt);
  if (before && !anchor) anchor = nearest_common(*before, *scene_, visible_area().center());
  const PlacedItem* was = before && anchor ? placed_item(*before, *anchor) : nullptr;
  const PlacedItem* now = anchor ? placed_item(*scene_, *anchor) : nullptr;
  const QTransform old_view = transform();
  set_extent(QSizeF(scene_->size.width, scene_->size.height));
  const Move move = std::exchange(next_move_, Move::HoldStill);
  if (move == Move::Fit || !before) {
    show_first(to_qt(body_of(*scene_)).center());
  } else if (was != nullptr && now != nullptr) {
    hold(to_qt(now->rect).topLeft(), old_view.map(to_qt(was->rect).topLeft()));
  }
  refresh_legend();
  if (move >= Move::Reveal)
    go_to(items_to_reveal(*scene_->tree, selection_.current(), selection_.coverage()), move);
}

void GraphView::zoom_to_selection() {
  if (selection_.current().empty()) return;
  next_move_ = Move::ZoomToSelection;
  catch_up();
}

void GraphView::go_to(const std::vector<ItemId>& items, Move move) {
  const BoxTree& tree = *scene_->tree;
  if (items.empty()) return;
  QRectF area;
  QRectF first;
  ItemId shown_up_to = 0;
  for (const ItemId id : items) {
    if (id < shown_up_to) continue;
    const PlacedItem& placed = scene_->card_showing(id);
    area |= to_qt(placed.rect);
    if (first.isNull()) first = area;
    shown_up_to = tree[placed.id].end;
  }
  // A box that is selected whole is shown with its header.
  const ItemId box = tree.common_box(items.front(), items.back());
  const bool is_whole_box = box != kRootItem && marks_.highlighted[box] >= tree[box].tally.ops;
  if (is_whole_box) first = area = to_qt(scene_->showing(box)->rect);
  if (move == Move::ZoomToSelection) return fill_view_with(area);
  // A part of a block, such as its attention, is best seen in all of that block.
  if (const std::optional<ItemId> block = is_whole_box ? tree.block_around(box) : std::nullopt) {
    if (const QRectF whole = to_qt(scene_->showing(*block)->rect); fits_legibly(whole)) area = whole;
  }
  bring_into_view(area);
  // The middle of what is scattered may hold none of it.
  if (!visible_area().intersects(first)) bring_into_view(first);
}

void GraphView::refresh_marks() {
  marks_ = {};
  if (scene_) {
    marks_ = Marks(*scene_->tree, selection_.current(), appearance_.colour_by(), results_.timings(),
                   results_.verification(), appearance_.hues(), appearance_.overlay(appearance_.colour_by()));
    // A scene of the model before may still be shown.
    const TorchTimes* torch = results_.torch_times();
    if (marks_.by_torch_time() && torch != nullptr && torch->fits(scene_->tree->model().origins))
      marks_.add_torch_times(*scene_->tree, *torch);
  }
  refresh_legend();
}

void GraphView::refresh_legend() {
  slowest_ = scene_ && marks_.by_time() ? slowest_in(*scene_, marks_) : Slowest();
  legend_->set_legend(scene_ ? Legend(picture()) : Legend());
  arrange_margins();
  minimap_->redraw();
  viewport()->update();
}

Picture GraphView::picture() const {
  return {.scene = *scene_,
          .marks = marks_,
          .fonts = &fonts_,
          .naming = appearance_.naming(),
          .times_outdated = results_.are_timings_outdated(),
          .errors_outdated = marks_.overlay
                                 ? marks_.overlay->revision.value_or(model_.revision()) != model_.revision()
                                 : results_.is_verification_outdated(),
          .slowest = slowest_,
          .zoom = zoom(),
          .hovered = hovered_,
          .cursor = shows_cursor_ && hasFocus() ? current_item() : nullptr};
}

void GraphView::show_minimap(bool is_shown) {
  minimap_->setVisible(is_shown);
  setVerticalScrollBarPolicy(is_shown ? Qt::ScrollBarAlwaysOff : Qt::ScrollBarAsNeeded);
  arrange_margins();
}

void GraphView::arrange_margins() {
  const QMargins margins(0, 0, minimap_->isHidden() ? 0 : Minimap::kWidth,
                         legend_->legend().height_for(width()));
  if (margins != viewportMargins()) setViewportMargins(margins);
  const QRect view = viewport()->geometry();
  minimap_->setGeometry(view.right() + 1, view.top(), Minimap::kWidth, view.height());
  legend_->setGeometry(view.left(), view.bottom() + 1, view.width() + margins.right(), margins.bottom());
}

void GraphView::resizeEvent(QResizeEvent* event) {
  Canvas::resizeEvent(event);
  arrange_margins();
  // A panel that grows from below must not cover the selection.
  if (const PlacedItem* selected = current_item()) {
    const double bottom = transform().mapRect(to_qt(selected->rect)).bottom();
    if (bottom > event->size().height() && bottom <= event->oldSize().height())
      bring_into_view(to_qt(selected->rect));
  }
}

void GraphView::changeEvent(QEvent* event) {
  Canvas::changeEvent(event);
  if (event->type() == QEvent::PaletteChange && scene_) refresh_legend();
}

void GraphView::view_moved() { minimap_->update(); }

void GraphView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  painter.fillRect(viewport()->rect(), theme().canvas);
  if (!scene_) return;
  painter.setTransform(transform());
  paint_scene(painter, picture(), visible_area());
  painter.resetTransform();
  painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
  paint_trail(painter);
}

/// Names the innermost box whose header has scrolled out of view, in a top corner where that hides no title.
void GraphView::paint_trail(QPainter& painter) const {
  const QRectF view = visible_area();
  const PlacedItem* around = scene_->item_at({view.center().x(), view.top()});
  if (around == nullptr) return;
  const BoxTree& tree = *scene_->tree;
  const ScopeId scope = tree[around->is_open ? around->id : tree[around->id].parent].scope;
  if (scope == kRootScope) return;
  painter.setFont(text_font(11));
  const QString path = painter.fontMetrics().elidedText("in " + printable(tree.model().origins[scope].path),
                                                        Qt::ElideMiddle, viewport()->width() / 2);
  QRectF frame(kOverlayInset + 0.5, kOverlayInset + 0.5, painter.fontMetrics().horizontalAdvance(path) + 18,
               22);
  const auto hides_title = [&] { return has_title_within(*scene_, transform().inverted().mapRect(frame)); };
  if (hides_title()) frame.moveRight(viewport()->width() - kOverlayInset - 0.5);
  if (hides_title()) return;
  painter.setPen(theme().border);
  painter.setBrush(theme().surface);
  painter.drawRoundedRect(frame, 6, 6);
  painter.setPen(theme().muted);
  painter.drawText(frame, Qt::AlignCenter, path);
}

}  // namespace spanlight::ui
