#include "ui/graph/graph_view.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>
#include <utility>

#include "core/support/text.h"
#include "ui/graph/opening.h"
#include "ui/state/wording.h"

namespace spanlight::ui {
namespace {

constexpr double kOpeningZoom = 0.8;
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
    if ((nearest && distance >= least) || placed_item(after, key) == nullptr) continue;
    nearest = key;
    least = distance;
  }
  return nearest;
}

}  // namespace

GraphView::GraphView(Document& document, LayoutThread& layouts, Subject subject)
    : document_(document), layouts_(layouts), subject_(subject) {
  connect(&document, &Document::model_changed, this, &GraphView::start_over);
  connect(&document, &Document::stage_changed, this, &GraphView::catch_up);
  connect(&document, &Document::selection_changed, this, &GraphView::follow_selection);
  connect(&document, &Document::times_changed, this, &GraphView::refresh_marks);
  connect(&document, &Document::colouring_changed, this, &GraphView::refresh_marks);
  connect(&document, &Document::naming_changed, this, &GraphView::lay_out);
}

void GraphView::start_over(bool same_file) {
  tree_.reset();
  pending_.reset();
  // Where only the plan has changed, the old picture stays until the new one can take its place.
  if (!same_file || !scene_ || !same_origins(scene_->tree->model().origins, document_.model()->origins)) {
    scene_.reset();
    hovered_ = nullptr;
    open_.reset();
    revealed_.clear();
    next_move_ = document_.selection().empty() ? Move::Fit : Move::Reveal;
    viewport()->update();
  }
  catch_up();
  if (isVisible() && subject_ == Subject::SourceStage) document_.fetch_source();
}

void GraphView::showEvent(QShowEvent* /*event*/) {
  if (subject_ == Subject::SourceStage) document_.fetch_source();
  catch_up();
}

void GraphView::catch_up() {
  const auto stage = subject_ == Subject::SourceStage ? document_.source() : document_.stage();
  if (!isVisible() || !stage) return;
  const bool is_new_stage = !tree_ || &tree_->stage() != stage.get();
  if (!is_new_stage && next_move_ != Move::Reveal) return;
  if (tree_ && is_at_selection_) next_move_ = Move::Reveal;
  if (is_new_stage) tree_ = std::make_shared<const BoxTree>(document_.model(), stage);
  if (!open_) open_ = initially_open(*tree_);
  const std::vector<ItemId> items = items_to_reveal(*tree_, document_.selection(), document_.coverage());
  if (next_move_ == Move::Reveal && !items.empty()) revealed_ = boxes_revealing(*tree_, items);
  lay_out();
}

void GraphView::follow_selection(const QObject* picker) {
  refresh_marks();
  is_at_selection_ = picker != this && !document_.selection().empty();
  if (!is_at_selection_) return;
  next_move_ = Move::Reveal;
  catch_up();
}

void GraphView::toggle(const PlacedItem& box) {
  const Item& item = (*scene_->tree)[box.id];
  if (!item.can_close()) return;
  open_->merge(std::exchange(revealed_, {}));
  if (open_->erase(item.key) == 0) open_->insert(item.key);
  anchor_ = item.key;
  is_at_selection_ = false;
  lay_out();
}

void GraphView::open_all() {
  if (!tree_) return;
  for (const Item& item : tree_->items()) {
    if (item.can_close()) open_->insert(item.key);
  }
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

void GraphView::lay_out() {
  if (!tree_) return;
  OpenBoxes open = *open_;
  open.insert(revealed_.begin(), revealed_.end());
  pending_ = std::make_shared<LayoutThread::Done>([this](Scene scene) { adopt(std::move(scene)); });
  layouts_.arrange(tree_, std::move(open), document_.naming(), pending_);
}

void GraphView::adopt(Scene scene) {
  pending_.reset();
  hovered_ = nullptr;
  const std::optional<Scene> before = std::exchange(scene_, std::move(scene));
  std::optional<ItemKey> anchor = std::exchange(anchor_, std::nullopt);
  if (before && !anchor) anchor = nearest_common(*before, *scene_, visible_area().center());
  const PlacedItem* was = before && anchor ? placed_item(*before, *anchor) : nullptr;
  const PlacedItem* now = anchor ? placed_item(*scene_, *anchor) : nullptr;
  const QTransform old_view = transform();
  set_extent(QSizeF(scene_->size.width, scene_->size.height));
  const Move move = std::exchange(next_move_, Move::HoldStill);
  if (move == Move::Fit || (!before && move == Move::Reveal)) {
    fit(kOpeningZoom);
    if (!scene_->items.empty() && scene_->size.width * zoom() > viewport()->width()) {
      // Too wide to show whole, so the view starts at the first input.
      hold({to_qt(scene_->items.front().rect).center().x(), 0}, {viewport()->width() / 2.0, 0});
    }
  } else if (was != nullptr && now != nullptr) {
    hold(to_qt(now->rect).topLeft(), old_view.map(to_qt(was->rect).topLeft()));
  }
  refresh_marks();
  if (move == Move::Reveal) reveal_selection();
}

void GraphView::reveal_selection() {
  const BoxTree& tree = *scene_->tree;
  const std::vector<ItemId> items = items_to_reveal(tree, document_.selection(), document_.coverage());
  if (items.empty()) return;
  QRectF area;
  for (const ItemId id : items) area |= to_qt(scene_->showing(id)->rect);
  // A box that is selected whole is shown with its header.
  const ItemId box = tree.common_box(items.front(), items.back());
  if (box != kRootItem && marks_.items[box].highlighted >= tree[box].tally.ops)
    area = to_qt(scene_->showing(box)->rect);
  bring_into_view(area);
}

void GraphView::refresh_marks() {
  if (!scene_) return;
  marks_ = Marks(*scene_->tree, document_.selection(), document_.colour_by(), document_.timings());
  slowest_ = {};
  for (const PlacedItem& item : scene_->items) {
    double& slowest = (*scene_->tree)[item.id].is_box() ? slowest_.box : slowest_.op;
    if (!item.is_open) slowest = std::max(slowest, marks_.items[item.id].milliseconds);
  }
  viewport()->update();
}

const PlacedItem* GraphView::item_at(QPointF point) const {
  const PlacedItem* item = scene_ ? scene_->item_at({point.x(), point.y()}) : nullptr;
  if (item == nullptr || !item->is_open || (*scene_->tree)[item->id].is_outline()) return item;
  // The inside of an open box is background.
  return point.y() <= item->rect.top + kHeaderHeight ? item : nullptr;
}

void GraphView::clicked(QPointF point) {
  const PlacedItem* item = item_at(point);
  if (item != nullptr && (*scene_->tree)[item->id].can_close() && chevron_area(*item).contains(point)) {
    return toggle(*item);
  }
  document_.select(item != nullptr ? selection_of(*scene_->tree, item->id) : Selection{}, this);
}

/// The context menu that follows is about what was clicked.
void GraphView::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::RightButton) return Canvas::mousePressEvent(event);
  const PlacedItem* item = item_at(to_drawing(event->position()));
  document_.select(item != nullptr ? selection_of(*scene_->tree, item->id) : Selection{}, this);
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
  const QPointF point = to_drawing(event->position());
  const PlacedItem* item = item_at(point);
  if (item != nullptr && !chevron_area(*item).contains(point)) toggle(*item);
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
  Canvas::mouseMoveEvent(event);
  const PlacedItem* item = item_at(to_drawing(event->position()));
  if (std::exchange(hovered_, item) != item) viewport()->update();
}

void GraphView::keyPressEvent(QKeyEvent* event) {
  const bool toggles = event->key() == Qt::Key_Return || event->key() == Qt::Key_Space;
  if (!toggles || !scene_) return Canvas::keyPressEvent(event);
  // The outermost box that is selected whole.
  const auto box = std::ranges::find_if(scene_->items, [&](const PlacedItem& placed) {
    const Item& item = (*scene_->tree)[placed.id];
    return item.can_close() && marks_.items[placed.id].highlighted >= std::max<int64_t>(item.tally.ops, 1);
  });
  if (box != scene_->items.end()) toggle(*box);
}

QString GraphView::tooltip_of(const PlacedItem& placed) const {
  const BoxTree& tree = *scene_->tree;
  const Item& item = tree[placed.id];
  const Origins& origins = tree.model().origins;
  if (item.kind() == ItemKind::Kernel)
    return to_qt(cat("Kernel ", item.entry->group->name, '\n', item.entry->group->reason));
  if (item.kind() == ItemKind::Offload) return to_qt(card_of(tree, placed.id, {}).title);
  if (item.entry == nullptr)
    return to_qt(scope_title(origins[item.scope]) + "\nDouble-click to open or close");
  const Node& node = *item.entry->node;
  std::vector<std::string> lines{node.label()};
  for (const Result& result : node.results) lines.front() += "  " + shape_text(result.type, result.labels);
  lines.push_back(origins.name(node.home(), document_.naming()));
  if (node.backend == Backend::LibTorch && !tree.stage().is_source()) lines.push_back(node.reason);
  return to_qt(join(lines, "\n"));
}

bool GraphView::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::Leave && std::exchange(hovered_, nullptr) != nullptr) viewport()->update();
  if (event->type() != QEvent::ToolTip) return Canvas::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const PlacedItem* item = item_at(to_drawing(help->pos()));
  QToolTip::showText(help->globalPos(), item != nullptr ? plain_tooltip(tooltip_of(*item)) : QString(), this);
  return true;
}

void GraphView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  painter.fillRect(viewport()->rect(), theme().canvas);
  if (!scene_) return;
  painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
  const Picture picture{*scene_, marks_,  document_.naming(), document_.are_timings_outdated(), slowest_,
                        zoom(),  hovered_};
  painter.setTransform(transform());
  paint_scene(painter, picture, visible_area());
  painter.resetTransform();
  paint_legend(painter, picture, {kOverlayInset, viewport()->height() - kOverlayInset});
  paint_trail(painter);
}

/// Names the innermost box whose header has scrolled out of view.
void GraphView::paint_trail(QPainter& painter) const {
  const QRectF view = visible_area();
  const PlacedItem* around = scene_->item_at({view.center().x(), view.top()});
  if (around == nullptr) return;
  const BoxTree& tree = *scene_->tree;
  const ScopeId scope = tree[around->is_open ? around->id : tree[around->id].parent].scope;
  if (scope == kRootScope) return;
  painter.setFont(text_font(11));
  const QString path = painter.fontMetrics().elidedText("in " + to_qt(tree.model().origins[scope].path),
                                                        Qt::ElideMiddle, viewport()->width() / 2);
  const QRectF frame(kOverlayInset + 0.5, kOverlayInset + 0.5,
                     painter.fontMetrics().horizontalAdvance(path) + 18, 22);
  painter.setPen(theme().border);
  painter.setBrush(theme().surface);
  painter.drawRoundedRect(frame, 6, 6);
  painter.setPen(theme().muted);
  painter.drawText(frame, Qt::AlignCenter, path);
}

}  // namespace spanlight::ui
