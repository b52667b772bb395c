// Draws a scene in layers (boxes, wires, cards, labels), and with less detail the smaller it is.
#include <QPainter>
#include <QPainterPath>
#include <algorithm>
#include <cmath>
#include <utility>

#include "ui/graph/card_painter.h"

namespace spanlight::ui {
namespace {

/// How far rings and arrows may reach beyond their owner.
constexpr double kOverhang = kHeaderHeight;
constexpr double kBundleWidth = 3;
constexpr double kThinWireZoom = 0.7;
constexpr double kAnyWireZoom = 0.04;
/// In pixels. An open box that is lower is drawn as one patch.
constexpr double kLeastOpenHeight = 5;
constexpr int kLeastHighlight = 3;

/// What lies in an area, with boxes before what they hold.
struct Sight {
  std::vector<const PlacedItem*> boxes;
  std::vector<const PlacedItem*> cards;
};

bool overlaps(const Rect& rect, const QRectF& area) {
  return rect.bottom >= area.top() && rect.top <= area.bottom() && rect.right >= area.left() &&
         rect.left <= area.right();
}

Sight sight_of(const Scene& scene, const QRectF& area, double zoom) {
  Sight sight;
  for (size_t index = 0; index < scene.items.size();) {
    const PlacedItem& item = scene.items[index];
    const bool is_seen = overlaps(item.rect, area);
    const bool is_entered =
        is_seen && item.is_open && (item.rect.bottom - item.rect.top) * zoom >= kLeastOpenHeight;
    if (is_seen) (is_entered ? sight.boxes : sight.cards).push_back(&item);
    index = is_entered ? index + 1 : item.end;
  }
  return sight;
}

/// What lies between the cards of the boxes in sight.
struct Links {
  std::vector<const PlacedWire*> wires;
  std::vector<const Annex*> annexes;
};

Links links_of(const Scene& scene, const Sight& sight, const QRectF& area) {
  Links links;
  const auto add = [&](const Contents& box) {
    for (const PlacedWire& wire : scene.wires_in(box)) {
      if (overlaps(wire.bounds, area)) links.wires.push_back(&wire);
    }
    for (const Annex& annex : scene.annexes_in(box)) {
      if (overlaps(annex.rect, area)) links.annexes.push_back(&annex);
    }
  };
  add(scene.root);
  for (const PlacedItem* box : sight.boxes) add(box->contents);
  return links;
}

bool is_upright(const Curve& curve) { return curve.from.x == curve.to.x; }

/// Each bend is stroked alone, since rasterising a path takes time by the area that it spans.
void draw_wire(QPainter& painter, const PlacedWire& wire, const QRectF& area, const QPen& pen,
               bool is_rough) {
  painter.setPen(pen);
  for (auto curve = wire.curves.begin(); curve != wire.curves.end(); ++curve) {
    const Point from = curve->from;
    // A trunk that passes many rows is one line.
    while (is_upright(*curve) && curve + 1 != wire.curves.end() && is_upright(curve[1]) &&
           curve[1].from.x == from.x && curve[1].from.y == curve->to.y)
      ++curve;
    const auto [top, bottom] = std::minmax(from.y, curve->to.y);
    const auto [left, right] = std::minmax(from.x, curve->to.x);
    if (!overlaps({left, top, right, bottom}, area)) continue;
    if (is_upright(*curve)) {
      painter.drawLine(QLineF(left, std::max(top, area.top()), left, std::min(bottom, area.bottom())));
    } else if (is_rough || top == bottom) {
      painter.drawLine(QLineF(to_qt(from), to_qt(curve->to)));
    } else {
      QPainterPath path(to_qt(from));
      path.cubicTo(to_qt(curve->pull_from), to_qt(curve->pull_to), to_qt(curve->to));
      painter.strokePath(path, pen);
    }
  }
}

void draw_wire_ends(QPainter& painter, const PlacedWire& wire, const QRectF& area, const QColor& colour) {
  painter.setPen(Qt::NoPen);
  painter.setBrush(colour);
  const double half = wire.is_bundle ? 5.5 : 3.4;
  for (const Point tip : wire.arrows) {
    if (area.contains(to_qt(tip)))
      painter.drawPolygon(QPolygonF{{0, 0}, {-half, -6}, {half, -6}}.translated(to_qt(tip)));
  }
  for (const Point port : wire.ports) {
    if (area.contains(to_qt(port))) painter.drawEllipse(to_qt(port), 2.8, 2.8);
  }
}

/// Fills whole pixels, at least one each way, and skips a patch that only repeats the one before.
class Patches {
 public:
  Patches(QPainter& painter, const QTransform& view)
      : painter_(painter), view_(view), before_(painter.transform()) {
    painter_.resetTransform();
  }
  Patches(const Patches&) = delete;
  Patches& operator=(const Patches&) = delete;
  ~Patches() { painter_.setTransform(before_); }

  template <typename Colour>
  void fill(const Rect& rect, const Colour& colour, int least = 1) {
    const auto pixel = [](double value) {
      return static_cast<int>(std::clamp(std::round(value), -1e6, 1e6));
    };
    const int left = pixel((rect.left * view_.m11()) + view_.dx());
    const int top = pixel((rect.top * view_.m22()) + view_.dy());
    const QRect patch(left, top, std::max(pixel((rect.right * view_.m11()) + view_.dx()) - left, least),
                      std::max(pixel((rect.bottom * view_.m22()) + view_.dy()) - top, least));
    if (patch != std::exchange(last_, patch)) painter_.fillRect(patch, colour());
  }

  void fill_boxes(const CardPainter& items, const Sight& sight) {
    for (const PlacedItem* box : sight.boxes) fill(box->rect, [&] { return items.patch_colour(*box, true); });
  }

  /// What is selected comes last and no smaller than a few pixels, so that it is seen however far away.
  void fill_cards(const CardPainter& items, const Picture& picture, const Sight& sight) {
    for (const PlacedItem* card : sight.cards)
      fill(card->rect, [&] { return items.patch_colour(*card, false); });
    last_ = {};
    const QColor accent = picture.colours.accent;
    for (const PlacedItem* card : sight.cards) {
      if (picture.marks.highlighted[card->id] > 0) fill(card->rect, [&] { return accent; }, kLeastHighlight);
    }
  }

 private:
  QPainter& painter_;
  QTransform view_;
  QTransform before_;
  QRect last_;
};

}  // namespace

void paint_silhouette(QPainter& painter, const Picture& picture, const QTransform& view) {
  const Scene& scene = picture.scene;
  const Sight sight = sight_of(scene, QRectF(0, 0, scene.size.width, scene.size.height), view.m22());
  const CardPainter items(painter, picture, {});
  Patches patches(painter, view);
  patches.fill_boxes(items, sight);
  patches.fill_cards(items, picture, sight);
}

void paint_scene(QPainter& painter, const Picture& picture, const QRectF& exposed) {
  const QRectF near = exposed.adjusted(-kOverhang, -kOverhang, kOverhang, kOverhang);
  const Sight sight = sight_of(picture.scene, near, picture.zoom);
  const CardPainter items(painter, picture, near);
  const bool is_rough = !items.shows_any_text();
  painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing, !is_rough);
  if (is_rough) {
    Patches(painter, painter.transform()).fill_boxes(items, sight);
  } else {
    for (const PlacedItem* box : sight.boxes) items.draw_background(*box);
  }
  const Links links = picture.zoom >= kAnyWireZoom ? links_of(picture.scene, sight, near) : Links();
  const auto colour_of = [&](const PlacedWire& wire) {
    return items.touches_focus(wire.value) ? picture.colours.accent : picture.colours.wire;
  };
  for (const PlacedWire* wire : links.wires) {
    const double thin = picture.zoom < kThinWireZoom ? 0 : 1.3;
    draw_wire(painter, *wire, near,
              QPen(colour_of(*wire), wire->is_bundle ? kBundleWidth : thin, Qt::SolidLine, Qt::FlatCap),
              is_rough);
  }
  if (is_rough) return Patches(painter, painter.transform()).fill_cards(items, picture, sight);
  for (const PlacedItem* box : sight.boxes) items.draw_header(*box);
  for (const PlacedItem* card : sight.cards) items.draw_card(*card);
  for (const Annex* annex : links.annexes) items.draw_annex(*annex);
  if (!items.shows_small_text()) return;
  for (const PlacedWire* wire : links.wires) {
    draw_wire_ends(painter, *wire, near, colour_of(*wire));
    if (overlaps(wire->label_rect, near)) items.draw_label(wire->label_rect, wire->label);
  }
}

}  // namespace spanlight::ui
