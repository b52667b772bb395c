// Draws the items of the graph.
#pragma once

#include <QPainterPath>
#include <QPolygonF>
#include <QRectF>

#include "ui/logic/graph/card.h"
#include "ui/logic/graph/marks.h"
#include "ui/logic/graph/scene.h"
#include "ui/logic/graph/slowest.h"
#include "ui/style/theme.h"
#include "ui/style/typeface.h"

class QTransform;

namespace spanlight::ui {

struct CardFonts {
  Typeface title{text_font(13, QFont::Medium)};
  Typeface caption{text_font(11)};
  Typeface time{text_font(12, QFont::Medium)};
  Typeface small{text_font(10)};
  /// For a title that is seen from afar.
  Typeface large{text_font(22, QFont::Medium)};

  double width(Font font, const std::string& text) const {
    if (font == Font::Title) return title.width(text);
    return (font == Font::Caption ? caption : small).width(text);
  }
  /// The fonts must outlive it.
  TextWidth text_width() const {
    return [this](Font font, const std::string& text) { return width(font, text); };
  }
};

inline QRectF to_qt(const Rect& rect) {
  return {QPointF(rect.left, rect.top), QPointF(rect.right, rect.bottom)};
}
inline QPointF to_qt(Point point) { return {point.x, point.y}; }
QPainterPath rounded(const QRectF& rect, double radius);
/// A rectangle whose right side comes to a point.
QPolygonF tag_shape(const QRectF& rect);
/// The part of a box that opens or closes it with one click.
QRectF chevron_area(const PlacedItem& item);

/// A scene and all that decides its look.
struct Picture {
  const Scene& scene;
  const Marks& marks;
  /// Of the thread that draws.
  const CardFonts* fonts = nullptr;
  SpanNaming naming;
  bool times_outdated = false;
  bool errors_outdated = false;
  Slowest slowest;
  double zoom = 1;
  const PlacedItem* hovered = nullptr;
  /// Where the keys have led.
  const PlacedItem* cursor = nullptr;
  const Theme& colours = theme();
};

class CardPainter {
 public:
  /// Nothing beyond `area` will be seen.
  CardPainter(QPainter& painter, const Picture& picture, const QRectF& area)
      : painter_(painter), picture_(picture), area_(area) {}

  /// An open box is drawn in two steps, with the wires between them.
  void draw_background(const PlacedItem& box) const;
  void draw_header(const PlacedItem& box) const;
  void draw_card(const PlacedItem& card) const;
  void draw_annex(const Annex& annex) const;
  void draw_label(const Rect& rect, const std::string& text) const;
  /// The wires and tags of the focused node stand out.
  bool touches_focus(Value value) const;

  /// The one colour of an item that is too small for more: behind what it holds, or in its place.
  QColor patch_colour(const PlacedItem& placed, bool as_background) const;
  bool shows_any_text() const;
  bool shows_small_text() const;

 private:
  static constexpr double kRadius = 6;
  static constexpr double kStripe = 5;

  const Item& item_of(const PlacedItem& placed) const { return (*picture_.scene.tree)[placed.id]; }
  const ItemMarks& marks_of(const PlacedItem& placed) const { return picture_.marks.items[placed.id]; }
  int highlighted_in(const PlacedItem& placed) const { return picture_.marks.highlighted[placed.id]; }
  bool is_lit(ItemId id) const;
  std::vector<std::pair<QColor, double>> colours_of(ItemId id) const;
  /// That of the largest share.
  QColor chief_colour(ItemId id) const;
  QColor box_fill(const PlacedItem& box) const;
  QColor offload_colour(const PlacedItem& outline) const;
  QColor placement_colour(const Item& item) const;

  void draw_offload_label(const PlacedItem& outline) const;
  void draw_terminal(const PlacedItem& placed, const Card& card) const;
  void draw_views(const PlacedItem& placed, const Card& card) const;
  void draw_minor(const PlacedItem& placed, const Card& card) const;
  void draw_major(const PlacedItem& placed, const Card& card) const;
  void draw_listed_op(const PlacedItem& card, const ListedOp& op, QRectF rect) const;
  /// Whether a listed op is selected, in a way that the ring around its card does not already say.
  bool stands_out(const PlacedItem& card, ItemId op) const;
  void draw_body(const PlacedItem& placed, const QRectF& rect) const;
  void draw_copy_body(const QRectF& rect, const QColor& edge, const QColor& fill) const;
  void draw_ring(const PlacedItem& placed, const QRectF& rect, double radius) const;
  /// Returns the room that is left in the line.
  QRectF draw_title_line(const PlacedItem& placed, const Card& card, QRectF line) const;
  void draw_time(const PlacedItem& placed, QRectF& line) const;
  /// A badge and an error each take the room that they use off `line`.
  void draw_badge(QRectF& line, const std::string& text, const QColor& colour, Qt::AlignmentFlag side) const;
  void draw_error(const PlacedItem& placed, QRectF& line) const;
  void draw_cursor(const PlacedItem& placed) const;
  void draw_frame(const QRectF& rect, double radius, const QPen& edge, const QColor& fill) const;
  void draw_stripe(const QRectF& rect, const std::vector<std::pair<QColor, double>>& colours) const;
  void draw_hatching(const QRectF& rect, const QColor& colour) const;
  void draw_chip(const Chip& chip, QRectF rect) const;
  /// At the right end of `line`, off which they take their room.
  void draw_chips_in_line(const Card& card, QRectF& line) const;
  /// Draws at one end of `line`, elided, and takes the room that it used off the line.
  void draw_text(QRectF& line, const std::string& text, const Typeface& face, const QColor& colour,
                 Qt::AlignmentFlag side = Qt::AlignLeft) const;

  QPainter& painter_;
  const Picture& picture_;
  const Theme& theme_ = picture_.colours;
  const CardFonts& fonts_ = *picture_.fonts;
  QRectF area_;
};

/// Draws what lies within `exposed`, which is in the scene's coordinates as the painter is.
void paint_scene(QPainter& painter, const Picture& picture, const QRectF& exposed);
/// Draws all of a scene as patches of colour. `view` leads from the scene to pixels.
void paint_silhouette(QPainter& painter, const Picture& picture, const QTransform& view);

}  // namespace spanlight::ui
