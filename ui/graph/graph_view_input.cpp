// What the mouse and the keys do in the graph.
#include <QHelpEvent>
#include <QToolTip>
#include <algorithm>
#include <map>

#include "ui/graph/graph_view.h"
#include "ui/logic/graph/opening.h"
#include "ui/logic/graph/stepping.h"
#include "ui/logic/graph/tooltips.h"
#include "ui/state/appearance.h"
#include "ui/state/shared_selection.h"

namespace spanlight::ui {
namespace {

std::optional<Step> step_of(int key) {
  static const std::map<int, Step> kSteps{{Qt::Key_Up, Step::Up},         {Qt::Key_Down, Step::Down},
                                          {Qt::Key_Left, Step::Previous}, {Qt::Key_Right, Step::Next},
                                          {Qt::Key_Home, Step::First},    {Qt::Key_End, Step::Last},
                                          {Qt::Key_Backspace, Step::Out}};
  const auto found = kSteps.find(key);
  return found == kSteps.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

const PlacedItem* GraphView::current_item() const {
  if (!scene_) return nullptr;
  const BoxTree& tree = *scene_->tree;
  std::optional<ItemId> id = picked_ ? tree.find(*picked_) : std::nullopt;
  if (!id && marks_.focus != nullptr) id = tree.find(marks_.focus->id);
  if (id) return scene_->showing(*id);
  // The outermost box that is selected whole, or else the first card with a part of the selection.
  for (size_t index = 0; index < scene_->items.size();) {
    const PlacedItem& placed = scene_->items[index];
    const int highlighted = marks_.highlighted[placed.id];
    const bool is_whole = tree[placed.id].can_close() && highlighted >= tree[placed.id].tally.ops;
    if (highlighted > 0 && (is_whole || !placed.is_open)) return &placed;
    index = highlighted > 0 ? index + 1 : placed.end;
  }
  return nullptr;
}

QPoint GraphView::menu_position() const {
  const PlacedItem* item = current_item();
  const QPoint below =
      item != nullptr ? transform().map(to_qt(landing_of(*item)).bottomLeft()).toPoint() : QPoint(-1, -1);
  return viewport()->rect().contains(below) ? below : viewport()->rect().center();
}

void GraphView::pick(const PlacedItem* item) {
  picked_ = item != nullptr ? std::optional((*scene_->tree)[item->id].key) : std::nullopt;
  selection_.select(item != nullptr ? selection_of(*scene_->tree, item->id) : Selection{}, this);
  viewport()->update();
}

const PlacedItem* GraphView::item_at(QPointF point) const {
  const PlacedItem* item = scene_ ? scene_->item_at({point.x(), point.y()}) : nullptr;
  if (item == nullptr || !item->is_open || (*scene_->tree)[item->id].is_outline()) return item;
  // The inside of an open box is background.
  return point.y() <= item->rect.top + kHeaderHeight ? item : nullptr;
}

const Annex* GraphView::tag_at(QPointF point) const {
  return scene_ ? scene_->tag_at({point.x(), point.y()}) : nullptr;
}

void GraphView::clicked(QPointF point) {
  if (const Annex* tag = tag_at(point)) {
    picked_.reset();
    return selection_.select(selection_of(*scene_->tree, *scene_->tree->find(tag->value.node)), this);
  }
  const PlacedItem* item = item_at(point);
  if (item != nullptr && (*scene_->tree)[item->id].can_close() && chevron_area(*item).contains(point)) {
    return toggle(*item);
  }
  pick(item);
}

/// The context menu that follows is about what was clicked.
void GraphView::mousePressEvent(QMouseEvent* event) {
  shows_cursor_ = false;
  if (event->button() != Qt::RightButton) return Canvas::mousePressEvent(event);
  pick(item_at(to_drawing(event->position())));
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
  const QPointF point = to_drawing(event->position());
  if (const Annex* tag = tag_at(point)) return bring_into_view(to_qt(other_end_of(*scene_, *tag)));
  const PlacedItem* item = item_at(point);
  if (item != nullptr && !chevron_area(*item).contains(point)) toggle(*item);
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
  Canvas::mouseMoveEvent(event);
  const PlacedItem* item = item_at(to_drawing(event->position()));
  if (std::exchange(hovered_, item) != item) viewport()->update();
}

void GraphView::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  const bool is_plain = (event->modifiers() & ~Qt::KeypadModifier) == Qt::NoModifier;
  const bool toggles = key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space;
  const std::optional<Step> step = step_of(key);
  if (!scene_ || scene_->items.empty() || !is_plain || (!toggles && !step))
    return Canvas::keyPressEvent(event);
  const PlacedItem* current = current_item();
  shows_cursor_ = true;
  if (toggles) {
    if (current == nullptr) return;
    picked_ = (*scene_->tree)[current->id].key;
    return toggle(*current);
  }
  const PlacedItem* next = nullptr;
  if (current != nullptr || step == Step::First || step == Step::Last) {
    next = step_from(*scene_, current != nullptr ? *current : scene_->items.front(), *step);
  } else {
    // With nothing to start from, the first key picks what is at the top of the view.
    const QRectF view = visible_area();
    const PlacedItem top{.rect = {view.center().x(), view.top(), view.center().x(), view.top()}};
    next = step_from(*scene_, top, Step::Down);
  }
  if (next == nullptr) return;
  pick(next);
  scroll_to(to_qt(landing_of(*next)));
}

std::string GraphView::tooltip_at(QPointF point) const {
  if (const Annex* tag = tag_at(point)) return tooltip_of(*scene_->tree, *tag, appearance_.naming());
  const PlacedItem* item = item_at(point);
  return item != nullptr ? tooltip_of(*scene_->tree, item->id, appearance_.naming()) : "";
}

bool GraphView::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::Leave && std::exchange(hovered_, nullptr) != nullptr) viewport()->update();
  if (event->type() != QEvent::ToolTip) return Canvas::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  QToolTip::showText(help->globalPos(), plain_tooltip(to_qt(tooltip_at(to_drawing(help->pos())))), this);
  return true;
}

}  // namespace spanlight::ui
