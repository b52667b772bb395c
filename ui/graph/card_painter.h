// Measures and draws the items of the graph.
#pragma once

#include <QFont>
#include <QRectF>

#include "ui/graph/card.h"
#include "ui/graph/marks.h"
#include "ui/graph/scene.h"
#include "ui/style/theme.h"

class QPainter;

namespace spanlight::ui {

struct CardFonts {
  QFont title = text_font(13, QFont::Medium);
  QFont caption = text_font(11);
  QFont time = text_font(12, QFont::Medium);
  QFont small = text_font(10);
};

/// Leaves room for a time, so that a profile moves nothing.
Size measure_card(const CardFonts& fonts, const BoxTree& tree, ItemId id, SpanNaming naming);

inline QRectF to_qt(const Rect& rect) {
  return {QPointF(rect.left, rect.top), QPointF(rect.right, rect.bottom)};
}
inline QPointF to_qt(Point point) { return {point.x, point.y}; }
/// The part of a box that opens or closes it with one click.
QRectF chevron_area(const PlacedItem& item);

/// The times at the top of the colour scales. Ops have their own, or any closed box would leave them all
/// pale.
struct Slowest {
  double op = 0;
  double box = 0;
};

/// A scene and all that decides its look.
struct Picture {
  const Scene& scene;
  const Marks& marks;
  SpanNaming naming;
  bool times_outdated = false;
  Slowest slowest;
  double zoom = 1;
  const PlacedItem* hovered = nullptr;
};

class CardPainter {
 public:
  CardPainter(QPainter& painter, const Picture& picture) : painter_(painter), picture_(picture) {}

  /// An open box is drawn in two steps, with the wires between them.
  void draw_background(const PlacedItem& box) const;
  void draw_header(const PlacedItem& box) const;
  void draw_card(const PlacedItem& card) const;

  const CardFonts& fonts() const { return fonts_; }
  bool shows_small_text() const;

 private:
  const Item& item_of(const PlacedItem& placed) const { return (*picture_.scene.tree)[placed.id]; }
  const ItemMarks& marks_of(const PlacedItem& placed) const { return picture_.marks.items[placed.id]; }
  bool is_lit(const PlacedItem& placed) const;
  std::vector<std::pair<QColor, double>> colours_of(const PlacedItem& placed) const;
  QColor box_fill(const PlacedItem& box) const;
  QColor offload_colour(const PlacedItem& outline) const;

  void draw_offload_label(const PlacedItem& outline) const;
  void draw_terminal(const PlacedItem& placed, const Card& card) const;
  void draw_body(const PlacedItem& placed, const QRectF& rect) const;
  void draw_ring(const PlacedItem& placed, const QRectF& rect, double radius) const;
  void draw_title_line(const PlacedItem& placed, const Card& card, QRectF line) const;
  void draw_chips(const Card& card, QRectF line) const;
  /// Draws at one end of `line`, elided, and takes the room that it used off the line.
  void draw_text(QRectF& line, const std::string& text, const QFont& font, const QColor& colour,
                 Qt::AlignmentFlag side = Qt::AlignLeft) const;

  QPainter& painter_;
  const Picture& picture_;
  const Theme& theme_ = theme();
  CardFonts fonts_;
};

/// Draws what lies within `exposed`, which is in the scene's coordinates as the painter is.
void paint_scene(QPainter& painter, const Picture& picture, const QRectF& exposed);
/// Says what the colours mean, upward from a point.
void paint_legend(QPainter& painter, const Picture& picture, QPointF bottom_left);

}  // namespace spanlight::ui
