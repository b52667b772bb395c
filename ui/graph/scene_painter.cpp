// Draws a scene in layers (boxes, wires, cards, labels), and its legend.
#include <QFontMetricsF>
#include <QLinearGradient>
#include <QPainter>
#include <QPainterPath>
#include <algorithm>

#include "ui/graph/card_painter.h"
#include "ui/state/wording.h"

namespace spanlight::ui {
namespace {

/// How far rings, arrows and labels may reach beyond their owner.
constexpr double kOverhang = 240;
constexpr double kLegendHeight = 26;
constexpr double kLegendPadding = 10;
constexpr double kScaleWidth = 44;

void draw_wire(QPainter& painter, const PlacedWire& wire, const QRectF& exposed, const QPen& pen) {
  QPainterPath path;
  for (const Curve& curve : wire.curves) {
    const auto [top, bottom] = std::minmax(curve.from.y, curve.to.y);
    if (bottom < exposed.top() || top > exposed.bottom()) continue;
    if (path.isEmpty() || path.currentPosition() != to_qt(curve.from)) path.moveTo(to_qt(curve.from));
    path.cubicTo(to_qt(curve.pull_from), to_qt(curve.pull_to), to_qt(curve.to));
  }
  painter.strokePath(path, pen);
}

void draw_wire_ends(QPainter& painter, const PlacedWire& wire, const QColor& colour) {
  painter.setPen(Qt::NoPen);
  painter.setBrush(colour);
  for (const Point tip : wire.arrows) {
    painter.drawPolygon(QPolygonF{{0, 0}, {-3.4, -6}, {3.4, -6}}.translated(to_qt(tip)));
  }
  for (const Point port : wire.ports) painter.drawEllipse(to_qt(port), 2.8, 2.8);
}

void draw_label(QPainter& painter, const QFont& font, const PlacedWire& wire, const QString& text) {
  const double width = QFontMetricsF(font).horizontalAdvance(text);
  painter.setFont(font);
  painter.setPen(theme().muted);
  painter.drawText(to_qt(*wire.label) + QPointF(wire.label_on_left ? -width - 7 : 7, 16), text);
}

/// The wires of the focused node stand out.
QColor colour_of(const PlacedWire& wire, const Node* focus) {
  const bool touches_focus =
      focus != nullptr && (wire.value.node == focus->id || std::ranges::count(focus->inputs, wire.value) > 0);
  return touches_focus ? theme().accent : theme().wire;
}

struct LegendEntry {
  QString text;
  QBrush swatch;
  double swatch_width = 10;
  bool is_outline = false;
};

std::vector<LegendEntry> legend_entries(const Picture& picture) {
  std::vector<LegendEntry> entries;
  for (const auto& [name, hue] : picture.marks.legend) entries.push_back({to_qt(name), theme().colour(hue)});
  for (const auto& [what, slowest] :
       {std::pair{"ops", picture.slowest.op}, {"layers", picture.slowest.box}}) {
    if (!picture.marks.by_time() || slowest <= 0) continue;
    QLinearGradient scale(0, 0, 1, 0);
    scale.setCoordinateMode(QGradient::ObjectMode);
    for (const double stop : {0.0, 1.0 / 3, 2.0 / 3, 1.0}) scale.setColorAt(stop, theme().heat(stop));
    const std::string top = time_text(slowest) + (picture.times_outdated ? " (outdated)" : "");
    entries.push_back({QString(what) + " up to " + to_qt(top), scale, kScaleWidth});
  }
  const auto is_kernel = [&](const PlacedItem& item) {
    return (*picture.scene.tree)[item.id].kind() == ItemKind::Kernel;
  };
  if (std::ranges::any_of(picture.scene.items, is_kernel)) entries.push_back({"fused kernel", {}, 16, true});
  return entries;
}

}  // namespace

void paint_scene(QPainter& painter, const Picture& picture, const QRectF& exposed) {
  const QRectF near = exposed.adjusted(-kOverhang, -kHeaderHeight, kOverhang, kHeaderHeight);
  const auto is_near = [&](const Rect& rect) {
    return rect.right >= near.left() && rect.left <= near.right() && rect.bottom >= near.top() &&
           rect.top <= near.bottom();
  };
  std::vector<const PlacedItem*> boxes;
  std::vector<const PlacedItem*> cards;
  std::vector<const PlacedWire*> wires;
  for (const PlacedItem& item : picture.scene.items) {
    if (is_near(item.rect)) (item.is_open ? boxes : cards).push_back(&item);
  }
  for (const PlacedWire& wire : picture.scene.wires) {
    if (is_near(wire.bounds)) wires.push_back(&wire);
  }

  const CardPainter items(painter, picture);
  const double wire_width = picture.zoom < 0.7 ? 0 : 1.3;
  for (const PlacedItem* box : boxes) items.draw_background(*box);
  for (const PlacedWire* wire : wires)
    draw_wire(painter, *wire, near, QPen(colour_of(*wire, picture.marks.focus), wire_width));
  for (const PlacedItem* box : boxes) items.draw_header(*box);
  for (const PlacedItem* card : cards) items.draw_card(*card);
  if (!items.shows_small_text()) return;
  for (const PlacedWire* wire : wires) {
    draw_wire_ends(painter, *wire, colour_of(*wire, picture.marks.focus));
    if (wire->label) {
      draw_label(painter, items.fonts().small, *wire,
                 to_qt(edge_label(picture.scene.tree->stage(), wire->value)));
    }
  }
}

void paint_legend(QPainter& painter, const Picture& picture, QPointF bottom_left) {
  const std::vector<LegendEntry> entries = legend_entries(picture);
  if (entries.empty()) return;
  const QFont font = text_font(11);
  const auto width_of = [&](const LegendEntry& entry) {
    return entry.swatch_width + 6 + QFontMetricsF(font).horizontalAdvance(entry.text);
  };
  constexpr double kLine = 18;
  const double width = width_of(std::ranges::max(entries, {}, width_of)) + (2 * kLegendPadding);
  const double height = kLegendHeight + (kLine * static_cast<double>(entries.size() - 1));
  const QRectF frame(bottom_left.x() + 0.5, bottom_left.y() - height + 0.5, qRound(width), height);
  painter.setPen(theme().border);
  painter.setBrush(theme().surface);
  painter.drawRoundedRect(frame, 6, 6);
  painter.setFont(font);
  QPointF at(frame.left() + kLegendPadding, frame.top() + 8);
  for (const LegendEntry& entry : entries) {
    painter.setPen(entry.is_outline ? QPen(theme().wire, 1, Qt::DashLine) : QPen(Qt::NoPen));
    painter.setBrush(entry.swatch);
    painter.drawRoundedRect(QRectF(at, QSizeF(entry.swatch_width, 10)), 2.5, 2.5);
    painter.setPen(theme().muted);
    painter.drawText(at + QPointF(entry.swatch_width + 6, 9), entry.text);
    at.ry() += kLine;
  }
}

}  // namespace spanlight::ui
