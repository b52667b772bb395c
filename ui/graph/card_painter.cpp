#include "ui/graph/card_painter.h"

#include <QPainter>
#include <algorithm>
#include <cmath>

#include "core/support/text.h"
#include "ui/logic/precisions.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

/// Below these zooms text would be a smear.
constexpr double kSmallTextZoom = 0.5;
constexpr double kAnyTextZoom = 0.2;

double padded_width(const Typeface& face, const std::string& text) {
  return std::ceil(face.width(text)) + (2 * kChipPadding);
}

QRectF title_line_of(const PlacedItem& placed) {
  return {placed.rect.left + kLeftInset, placed.rect.top, placed.rect.width() - kLeftInset - kRightInset,
          kTitleHeight};
}

void draw_chevron(QPainter& painter, QPointF centre, bool open, const QColor& colour) {
  const QPolygonF points = open ? QPolygonF{{-4, -2}, {0, 2}, {4, -2}} : QPolygonF{{-2, -4}, {2, 0}, {-2, 4}};
  painter.setPen(QPen(colour, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
  painter.drawPolyline(points.translated(centre));
}

}  // namespace

QRectF chevron_area(const PlacedItem& item) {
  return {item.rect.left, item.rect.top, kLeftInset + kChevronWidth + 2, kHeaderHeight};
}

bool CardPainter::shows_any_text() const { return picture_.zoom >= kAnyTextZoom; }

bool CardPainter::shows_small_text() const { return picture_.zoom >= kSmallTextZoom; }

/// A tag on the outline's top border.
void CardPainter::draw_offload_label(const PlacedItem& outline) const {
  const std::string title = card_of(*picture_.scene.tree, outline.id, picture_.naming).title;
  QRectF tag(outline.rect.left + kRightInset, outline.rect.top - 5, padded_width(fonts_.small, title) + 2,
             kChipHeight);
  painter_.fillPath(rounded(tag, 4), mix(offload_colour(outline), Qt::black, 0.3));
  tag.setLeft(tag.left() + kChipPadding + 1);
  draw_text(tag, title, fonts_.small, Qt::white);
}

void CardPainter::draw_header(const PlacedItem& box) const {
  if (item_of(box).is_outline() && shows_small_text()) draw_offload_label(box);
  if (item_of(box).is_outline() || box.rect.top < area_.top() - kHeaderHeight) return;
  const QRectF band(box.rect.left, box.rect.top, box.rect.width(), kHeaderHeight);
  const double strength = picture_.hovered == &box ? 0.24 : 0.14;
  const QColor fill = mix(box_fill(box), is_lit(box.id) ? theme_.accent : theme_.wire, strength);
  const Card card = card_of(*picture_.scene.tree, box.id, picture_.naming);
  QRectF line = title_line_of(box);
  if (shows_small_text()) {
    painter_.fillPath(rounded(band.adjusted(0.6, 0.6, -0.6, 0), kRadius + 2.5), fill);
    painter_.fillRect(band.adjusted(0.6, kHeaderHeight / 2.0, -0.6, 0), fill);
    draw_title_line(box, card, line);
  } else {
    painter_.fillRect(band, fill);
    draw_text(line, card.title, fonts_.large, theme_.text);
  }
  draw_cursor(box);
}

void CardPainter::draw_card(const PlacedItem& card) const {
  const Card words = card_of(*picture_.scene.tree, card.id, picture_.naming);
  draw_cursor(card);
  if (words.form == CardForm::Terminal) return draw_terminal(card, words);
  if (words.form == CardForm::Views) return draw_views(card, words);
  const QRectF rect = to_qt(card.rect);
  draw_body(card, rect);
  draw_ring(card, rect, kRadius);
  if (!shows_small_text()) {
    QRectF line = rect.adjusted(kLeftInset, 0, -kRightInset, 0);
    return draw_text(line, words.title, fonts_.large, theme_.text);
  }
  if (words.form == CardForm::Minor) return draw_minor(card, words);
  draw_major(card, words);
}

void CardPainter::draw_minor(const PlacedItem& placed, const Card& card) const {
  QRectF line = draw_title_line(placed, card, title_line_of(placed));
  // The chips follow the caption, and shorten it where both do not fit.
  double chips = 0;
  for (const Chip& chip : card.chips) chips += padded_width(fonts_.small, chip.text) + kChipGap;
  line.setWidth(std::min(line.width(), std::ceil(fonts_.caption.width(card.caption)) + kWordGap + chips));
  draw_chips_in_line(card, line);
  draw_text(line, card.caption, fonts_.caption, theme_.muted);
}

void CardPainter::draw_major(const PlacedItem& placed, const Card& card) const {
  const Item& item = item_of(placed);
  draw_title_line(placed, card, title_line_of(placed));
  const CardGeometry geometry = geometry_of(card, item.can_close(), fonts_.text_width());
  const Point corner{placed.rect.left, placed.rect.top};
  QRectF caption = to_qt(geometry.caption.moved(corner));
  if (const int lit = highlighted_in(placed); lit > 0 && !is_lit(placed.id) && !item.lists_ops()) {
    caption.setRight(placed.rect.right - kRightInset);
    draw_text(caption, cat(lit, " of ", plural(item.tally.ops + item.ops_elsewhere, "op"), " selected"),
              fonts_.caption, theme_.accent);
  } else {
    draw_text(caption, card.caption, fonts_.caption, theme_.muted);
  }
  for (size_t index = 0; index < card.ops.size(); ++index)
    draw_listed_op(placed, card.ops[index], to_qt(geometry.ops[index].moved(corner)));
  for (size_t index = 0; index < card.chips.size(); ++index)
    draw_chip(card.chips[index], to_qt(geometry.chips[index].moved(corner)));
}

bool CardPainter::stands_out(const PlacedItem& card, ItemId op) const {
  const bool is_focus = (*picture_.scene.tree)[op].entry->node == picture_.marks.focus;
  return op != card.id && is_lit(op) && (is_focus || !is_lit(card.id));
}

void CardPainter::draw_listed_op(const PlacedItem& card, const ListedOp& op, QRectF rect) const {
  if (!area_.intersects(rect)) return;
  const bool is_chosen = stands_out(card, op.id);
  const bool is_hovered = op.id != card.id && picture_.hovered != nullptr && picture_.hovered->id == op.id;
  // In any other colouring the card itself is tinted more.
  const double strength = picture_.marks.colouring == ColourBy::OpClass ? 0.24 : 0.36;
  const QColor fill = theme_.tint(chief_colour(op.id), is_hovered ? strength + 0.2 : strength);
  painter_.fillPath(rounded(rect, 4), is_chosen ? theme_.accent : fill);
  if (op.id != card.id && picture_.cursor != nullptr && picture_.cursor->id == op.id)
    draw_cursor(*picture_.cursor);
  rect.adjust(kChipPadding, 0, 0, 0);
  draw_text(rect, op.text, fonts_.caption, is_chosen ? theme_.surface : theme_.text);
}

void CardPainter::draw_views(const PlacedItem& placed, const Card& card) const {
  const QRectF rect = to_qt(placed.rect);
  const double radius = rect.height() / 2;
  const bool is_whole = is_lit(placed.id);
  draw_frame(rect, radius, QPen(is_whole ? theme_.accent : theme_.wire, is_whole ? 1.4 : 1), theme_.surface);
  if (!shows_small_text()) return;
  const std::vector<Rect> marks = geometry_of(card, false, {}).ops;
  for (size_t index = 0; index < marks.size(); ++index) {
    const ListedOp& op = card.ops[index];
    QRectF mark = to_qt(marks[index]).translated(rect.topLeft());
    const bool is_chosen = stands_out(placed, op.id);
    if (is_chosen || (picture_.hovered != nullptr && picture_.hovered->id == op.id))
      painter_.fillPath(rounded(mark, radius), is_chosen ? theme_.accent : theme_.tint(theme_.wire, 0.35));
    if (picture_.cursor != nullptr && picture_.cursor->id == op.id) draw_cursor(*picture_.cursor);
    mark.setLeft(mark.center().x() - (fonts_.small.width(op.text) / 2));
    draw_text(mark, op.text, fonts_.small, is_chosen ? theme_.surface : mix(theme_.text, theme_.muted, 0.5));
  }
}

void CardPainter::draw_terminal(const PlacedItem& placed, const Card& card) const {
  const QRectF rect = to_qt(placed.rect);
  const double radius = rect.height() / 2;
  const QColor fill = mix(theme_.text, theme_.canvas, theme_.is_dark ? 0.75 : 0.16);
  const QColor ink = theme_.is_dark ? theme_.text : theme_.surface;
  painter_.fillPath(rounded(rect, radius), fill);
  draw_ring(placed, rect, radius);
  QRectF line = rect.adjusted(kLeftInset + 3, 0, -kRightInset, 0);
  if (item_of(placed).can_close()) {
    draw_chevron(painter_, {line.left() + 2, line.center().y()}, false, mix(ink, fill, 0.35));
    line.setLeft(line.left() + kChevronWidth - 2);
  }
  draw_chips_in_line(card, line);
  draw_text(line, card.title, fonts_.title, ink);
  draw_badge(line, card.repeats, theme_.surface, Qt::AlignLeft);
  draw_text(line, card.note, fonts_.caption, mix(ink, fill, 0.35));
}

QRectF CardPainter::draw_title_line(const PlacedItem& placed, const Card& card, QRectF line) const {
  const Item& item = item_of(placed);
  if (item.can_close()) {
    draw_chevron(painter_, {line.left() + 4, line.center().y()}, placed.is_open, theme_.muted);
    line.setLeft(line.left() + kChevronWidth);
  }
  if (picture_.marks.by_error() || picture_.marks.overlay) {
    draw_error(placed, line);
  } else {
    draw_time(placed, line);
  }
  draw_text(line, card.title, fonts_.title, theme_.text);
  draw_badge(line, card.repeats, theme_.text, Qt::AlignLeft);
  draw_badge(line, card.placement, placement_colour(item), Qt::AlignLeft);
  draw_badge(line, card.precision, theme_.colour(precision_hue(card.precision)), Qt::AlignLeft);
  draw_text(line, card.note, fonts_.caption, theme_.muted);
  return line;
}

void CardPainter::draw_time(const PlacedItem& placed, QRectF& line) const {
  const ItemMarks& marks = marks_of(placed);
  if (marks.torch_ms > 0)
    draw_badge(line, time_text(marks.torch_ms, marks.is_torch_estimate), chief_colour(placed.id),
               Qt::AlignRight);
  if (marks.milliseconds <= 0) return;
  const double right = line.right();
  draw_text(line, time_text(marks.milliseconds, marks.is_estimate), fonts_.time,
            picture_.times_outdated ? theme_.muted : theme_.text, Qt::AlignRight);
  if (picture_.times_outdated)
    painter_.drawLine(QLineF(line.right() + kWordGap, line.center().y() + 1, right, line.center().y() + 1));
}

void CardPainter::draw_badge(QRectF& line, const std::string& text, const QColor& colour,
                             Qt::AlignmentFlag side) const {
  if (text.empty()) return;
  const double width = padded_width(fonts_.small, text);
  if (width > line.width()) return;
  QRectF badge(side == Qt::AlignLeft ? line.left() : line.right() - width, line.center().y() - 6.5, width,
               14);
  const bool is_strong = colour == theme_.text;
  painter_.fillPath(rounded(badge, 7),
                    is_strong ? mix(colour, theme_.surface, 0.25) : theme_.tint(colour, 0.35));
  badge.setLeft(badge.left() + kChipPadding);
  draw_text(badge, text, fonts_.small, is_strong ? theme_.surface : theme_.text);
  line.adjust(side == Qt::AlignLeft ? width + kWordGap : 0, 0, side == Qt::AlignLeft ? 0 : -width - kWordGap,
              0);
}

void CardPainter::draw_error(const PlacedItem& placed, QRectF& line) const {
  const ItemMarks& marks = marks_of(placed);
  draw_badge(line, marks.overlay_mark != nullptr ? marks.overlay_mark->badge : badge_text(marks.comparison),
             picture_.errors_outdated ? theme_.border : chief_colour(placed.id), Qt::AlignRight);
}

void CardPainter::draw_chip(const Chip& chip, QRectF rect) const {
  const bool lit = chip.node != nullptr && picture_.marks.coverage.covers(*chip.node);
  const QColor colour = lit ? theme_.accent : theme_.wire;
  draw_frame(rect.adjusted(0.5, 0.5, -0.5, -0.5), 2, QPen(theme_.tint(colour, 0.4), 1),
             theme_.tint(colour, 0.04));
  rect.adjust(kChipPadding, 0, 0, 0);
  draw_text(rect, chip.text, fonts_.small, mix(theme_.text, theme_.muted, 0.6));
}

void CardPainter::draw_chips_in_line(const Card& card, QRectF& line) const {
  for (auto chip = card.chips.rbegin(); chip != card.chips.rend(); ++chip) {
    const double width = padded_width(fonts_.small, chip->text);
    if (width > line.width()) return;
    draw_chip(*chip, {line.right() - width, line.center().y() - (kChipHeight / 2) + 0.5, width, kChipHeight});
    line.setRight(line.right() - width - kChipGap);
  }
}

void CardPainter::draw_annex(const Annex& annex) const {
  if (annex.kind == Annex::Kind::Label) return draw_label(annex.rect, annex.text);
  const bool is_chosen = touches_focus(annex.value);
  QRectF rect = to_qt(annex.rect);
  painter_.setPen(Qt::NoPen);
  painter_.setBrush(is_chosen ? theme_.accent
                              : mix(theme_.canvas, theme_.wire, theme_.is_dark ? 0.45 : 0.32));
  painter_.drawPolygon(tag_shape(rect));
  rect.adjust(kChipPadding, 0, -kTagTip, 0);
  if (shows_small_text()) draw_text(rect, annex.text, fonts_.small, is_chosen ? theme_.surface : theme_.text);
}

void CardPainter::draw_label(const Rect& rect, const std::string& text) const {
  QRectF line = to_qt(rect).adjusted(0, 0, 1, 0);
  if (shows_small_text()) draw_text(line, text, fonts_.small, theme_.muted);
}

void CardPainter::draw_text(QRectF& line, const std::string& text, const Typeface& face, const QColor& colour,
                            Qt::AlignmentFlag side) const {
  if (text.empty() || line.width() <= 0) return;
  const std::string shown = face.elided(text, line.width());
  const double width = face.width(shown);
  painter_.setPen(colour);
  // Texts of different sizes on one line share the baseline of the line's height.
  const double baseline =
      line.center().y() + (line.height() >= kTitleHeight ? 4.6 : 3.6) + (face.pixel_size() > 20 ? 3 : 0);
  face.draw(painter_, QPointF(side == Qt::AlignLeft ? line.left() : line.right() - width, baseline), shown);
  if (side == Qt::AlignLeft) {
    line.setLeft(line.left() + width + kWordGap);
  } else {
    line.setRight(line.right() - width - kWordGap);
  }
}

}  // namespace spanlight::ui
