// The parts of CardPainter that draw frames, stripes and rings rather than words.
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "ui/graph/card_painter.h"
#include "ui/logic/graph/stepping.h"

namespace spanlight::ui {
namespace {

constexpr double kHatchPitch = 8;
constexpr double kCopyTip = 9;

QPen dashed(const QColor& colour) {
  QPen pen(colour, 1.1);
  pen.setDashPattern({4, 3});
  return pen;
}

bool runs_in_libtorch(const Item& item) {
  return std::ranges::any_of(item.tally.places, [](const auto& place) { return place.backend == kLibTorch; });
}

}  // namespace

QPainterPath rounded(const QRectF& rect, double radius) {
  QPainterPath path;
  path.addRoundedRect(rect, radius, radius);
  return path;
}

QPolygonF tag_shape(const QRectF& rect) {
  const double shoulder = rect.right() - kTagTip;
  return {rect.topLeft(),
          {shoulder, rect.top()},
          {rect.right(), rect.center().y()},
          {shoulder, rect.bottom()},
          rect.bottomLeft()};
}

void CardPainter::draw_background(const PlacedItem& box) const {
  const QRectF rect = to_qt(box.rect);
  const ItemKind kind = item_of(box).kind();
  if (item_of(box).is_fused)
    return draw_frame(rect, kRadius + 3, dashed(is_lit(box.id) ? theme_.accent : theme_.wire), box_fill(box));
  if (kind == ItemKind::Offload) {
    const QColor colour = offload_colour(box);
    return draw_frame(rect, kRadius + 4, QPen(colour, 1.8), mix(theme_.canvas, colour, 0.07));
  }
  QColor edge = kind == ItemKind::Control ? theme_.tint(theme_.colour(Hue::Vermilion), 0.6) : theme_.border;
  if (is_lit(box.id)) edge = mix(theme_.border, theme_.accent, 0.7);
  draw_frame(rect, kRadius + 3, QPen(edge, 1.2), box_fill(box));
}

void CardPainter::draw_body(const PlacedItem& placed, const QRectF& rect) const {
  const Item& item = item_of(placed);
  const auto colours = colours_of(placed.id);
  const bool by_op_class = picture_.marks.colouring == ColourBy::OpClass;
  // A box of several devices or backends takes after most of its ops. Its stripe shows the rest.
  const bool is_tinted = colours.size() == 1 || (!colours.empty() && !by_op_class);
  const QColor fill =
      is_tinted ? theme_.tint(chief_colour(placed.id), by_op_class ? 0.06 : 0.17) : theme_.surface;
  if (!item.is_box() && item.tally.copies > 0)
    return draw_copy_body(rect, is_lit(placed.id) ? theme_.accent : theme_.text, fill);
  const bool is_foreign = !item.is_box() && runs_in_libtorch(item);
  QPen edge(picture_.hovered == &placed ? theme_.muted : mix(theme_.border, theme_.wire, 0.3), 1);
  if (picture_.scene.tree->is_fused_elsewhere(placed.id)) edge = dashed(theme_.wire);
  if (is_foreign) edge = QPen(theme_.colour(Hue::Purple), 1.5);
  // Further sheets peek out below a stack, one for a layer that has more inside than it shows.
  const QColor sheet = mix(theme_.surface, theme_.border, 0.5);
  if (item.blocks > 0) {
    for (const double depth : {1.0 * kStackDepth, kStackDepth / 2.0})
      draw_frame(rect.adjusted(1.5 * depth, depth, -1.5 * depth, depth), kRadius, edge, sheet);
  } else if (item.is_box() && !item.lists_ops()) {
    draw_frame(rect.translated(2, 2), kRadius, edge, sheet);
  }
  draw_frame(rect, kRadius, edge, fill);
  if (is_foreign) draw_hatching(rect.adjusted(kStripe, 1.5, -2, -1.5), mix(fill, edge.color(), 0.22));
  draw_stripe(rect, colours);
}

/// Its ends are pointed, so that it needs no colour to be told from the ops on either device.
void CardPainter::draw_copy_body(const QRectF& rect, const QColor& edge, const QColor& fill) const {
  const double middle = rect.center().y();
  painter_.setPen(QPen(edge, 1.8, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
  painter_.setBrush(fill);
  painter_.drawPolygon(QPolygonF{{rect.left(), middle},
                                 {rect.left() + kCopyTip, rect.top()},
                                 {rect.right() - kCopyTip, rect.top()},
                                 {rect.right(), middle},
                                 {rect.right() - kCopyTip, rect.bottom()},
                                 {rect.left() + kCopyTip, rect.bottom()}});
}

/// An invalid colour fills nothing. From afar, corners are square and edges are hairlines, which is far
/// quicker.
void CardPainter::draw_frame(const QRectF& rect, double radius, const QPen& edge, const QColor& fill) const {
  // Stroking takes time by length, seen or not. Whole dashes are cut, so that those in sight hold still.
  const double period = 7 * edge.widthF();
  const auto beyond = [&](double length) {
    return std::max(std::floor((length - (2 * radius)) / period), 0.0) * period;
  };
  const QRectF seen =
      rect.adjusted(beyond(area_.left() - rect.left()), beyond(area_.top() - rect.top()),
                    -beyond(rect.right() - area_.right()), -beyond(rect.bottom() - area_.bottom()));
  if (shows_small_text()) {
    painter_.setPen(edge);
    painter_.setBrush(fill.isValid() ? QBrush(fill) : QBrush());
    return painter_.drawRoundedRect(seen, radius, radius);
  }
  painter_.setRenderHint(QPainter::Antialiasing, false);
  if (fill.isValid()) painter_.fillRect(seen, fill);
  painter_.setPen(QPen(edge.color(), 0, edge.style() == Qt::SolidLine ? Qt::SolidLine : Qt::DotLine));
  painter_.setBrush(Qt::NoBrush);
  painter_.drawRect(seen);
  painter_.setRenderHint(QPainter::Antialiasing);
}

void CardPainter::draw_cursor(const PlacedItem& placed) const {
  if (picture_.cursor != &placed) return;
  painter_.setPen(QPen(theme_.text, 1.5));
  painter_.setBrush(Qt::NoBrush);
  const double reach = placed.is_listed ? 1.5 : 5;
  painter_.drawRoundedRect(to_qt(landing_of(placed)).adjusted(-reach, -reach, reach, reach), kRadius + reach,
                           kRadius + reach);
}

/// Lines, since a pattern would be a bitmap in an exported file.
void CardPainter::draw_hatching(const QRectF& rect, const QColor& colour) const {
  QList<QLineF> lines;
  for (int index = 1; index * kHatchPitch < rect.width() + rect.height(); ++index) {
    const double reach = index * kHatchPitch;
    const double across = std::min(reach, rect.width());
    const double down = std::min(reach, rect.height());
    lines << QLineF(across, reach - across, reach - down, down).translated(rect.topLeft());
  }
  painter_.setPen(QPen(colour, shows_small_text() ? 1 : 0, Qt::SolidLine, Qt::FlatCap));
  painter_.drawLines(lines);
}

/// Each part follows the card's rounded corners.
void CardPainter::draw_stripe(const QRectF& rect,
                              const std::vector<std::pair<QColor, double>>& colours) const {
  const auto edge_at = [&](double y) {
    const double into_corner = std::max({rect.top() + kRadius - y, y - rect.bottom() + kRadius, 0.0});
    const double inset =
        kRadius - std::sqrt(std::max((kRadius * kRadius) - (into_corner * into_corner), 0.0));
    return QPointF(rect.left() + std::min(inset, kStripe), y);
  };
  painter_.setPen(Qt::NoPen);
  double top = rect.top();
  for (const auto& [colour, share] : colours) {
    const double bottom = top + (share * rect.height());
    if (shows_small_text()) {
      QPolygonF part{{rect.left() + kStripe, bottom}, {rect.left() + kStripe, top}, edge_at(top)};
      for (const double depth : {0.5, 1.5, 3.0, kRadius, -kRadius, -3.0, -1.5, -0.5}) {
        const double y = (depth > 0 ? rect.top() : rect.bottom()) + depth;
        if (top < y && y < bottom) part << edge_at(y);
      }
      painter_.setBrush(colour);
      painter_.drawPolygon(part << edge_at(bottom));
    } else {
      painter_.fillRect(QRectF(rect.left(), top, 2 * kStripe, bottom - top), colour);
    }
    top = bottom;
  }
}

void CardPainter::draw_ring(const PlacedItem& placed, const QRectF& rect, double radius) const {
  const Item& item = item_of(placed);
  // A copy's own frame shows it.
  if (highlighted_in(placed) == 0 || (!item.is_box() && item.tally.copies > 0)) return;
  const bool is_focus = item.kind() == ItemKind::Node && item.entry->node == picture_.marks.focus;
  QColor glow = theme_.accent;
  glow.setAlpha(is_focus ? 90 : 40);
  const double reach = is_focus ? 3 : 2;
  painter_.setBrush(Qt::NoBrush);
  // Within a box that is selected whole, a glow around each card would only be noise.
  const bool is_part = !is_focus && item.parent != kRootItem && is_lit(item.parent);
  if (is_lit(placed.id) && !is_part) {
    painter_.setPen(QPen(glow, 2 * reach));
    painter_.drawRoundedRect(rect.adjusted(-reach, -reach, reach, reach), radius + reach, radius + reach);
  }
  painter_.setPen(QPen(theme_.accent, is_part ? 1.2 : 1.8, is_lit(placed.id) ? Qt::SolidLine : Qt::DotLine));
  painter_.drawRoundedRect(rect.adjusted(-0.5, -0.5, 0.5, 0.5), radius, radius);
}

}  // namespace spanlight::ui
