#include "ui/graph/card_painter.h"

#include <QPainter>
#include <QPainterPath>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/support/text.h"
#include "ui/logic/precisions.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr double kLeftInset = 13;
constexpr double kRightInset = 9;
constexpr double kWordGap = 7;
constexpr double kChevronWidth = 14;
constexpr double kTimeWidth = 52;
constexpr double kRepeatsWidth = 40;
constexpr double kChipPadding = 5;
constexpr double kChipGap = 4;
constexpr int kTitleLine = 18;
constexpr int kCaptionLine = 15;
constexpr int kChipLine = 17;
constexpr int kVerticalPadding = 4;
/// Widths come in steps, so that layers whose names differ in a digit share one layout.
constexpr int kWidthStep = 24;
constexpr double kLeastWidth = 216;
constexpr double kMostWidth = 384;
/// Below these zooms text would be a smear.
constexpr double kSmallTextZoom = 0.5;
constexpr double kAnyTextZoom = 0.2;

double width_of(const Typeface& face, const std::string& text) {
  return text.empty() ? 0 : std::ceil(face.width(text)) + kWordGap;
}

bool is_terminal(const Item& item) {
  return item.kind() == ItemKind::Output || (item.kind() == ItemKind::Node && !is_op(*item.entry->node));
}

bool runs_in_libtorch(const Item& item) {
  return std::ranges::any_of(item.tally.places, [](const auto& place) { return place.backend == kLibTorch; });
}

QPainterPath rounded(const QRectF& rect, double radius) {
  QPainterPath path;
  path.addRoundedRect(rect, radius, radius);
  return path;
}

void draw_chevron(QPainter& painter, QPointF centre, bool open, const QColor& colour) {
  const QPolygonF points = open ? QPolygonF{{-4, -2}, {0, 2}, {4, -2}} : QPolygonF{{-2, -4}, {2, 0}, {-2, 4}};
  painter.setPen(QPen(colour, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
  painter.drawPolyline(points.translated(centre));
}

}  // namespace

Size measure_card(const CardFonts& fonts, const BoxTree& tree, ItemId id, SpanNaming naming) {
  const Card card = card_of(tree, id, naming);
  double chips = 0;
  for (const Chip& chip : card.chips)
    chips += width_of(fonts.small, chip.text) - kWordGap + (2 * kChipPadding) + kChipGap;
  const double title =
      width_of(fonts.title, card.title) + width_of(fonts.caption, card.note) +
      (card.repeats.empty() ? 0 : kRepeatsWidth) +
      (card.precision.empty() ? 0 : width_of(fonts.small, card.precision) + (2 * kChipPadding));
  const int chip_line = card.chips.empty() ? 0 : kChipLine;
  if (is_terminal(tree[id])) {
    const double width = std::min(std::max(title, chips) + (2 * kLeftInset), kMostWidth);
    return {2 * static_cast<int>(width / 2), kTitleLine + chip_line + (2 * kVerticalPadding)};
  }
  const double widest =
      std::max({title + kTimeWidth + (tree[id].is_box() ? kChevronWidth : 0),
                width_of(fonts.caption, card.caption) + width_of(fonts.small, card.placement), chips});
  const double width = std::clamp(widest + kLeftInset + kRightInset, kLeastWidth, kMostWidth);
  const bool has_caption = !card.caption.empty() || !card.placement.empty();
  return {static_cast<int>(std::ceil(width / kWidthStep)) * kWidthStep,
          kTitleLine + (has_caption ? kCaptionLine : 0) + chip_line + (2 * kVerticalPadding)};
}

QRectF chevron_area(const PlacedItem& item) {
  return {item.rect.left, item.rect.top, kLeftInset + kChevronWidth + 2, kHeaderHeight};
}

bool CardPainter::shows_any_text() const { return picture_.zoom >= kAnyTextZoom; }

bool CardPainter::shows_small_text() const { return picture_.zoom >= kSmallTextZoom; }

/// An op is lit when it is highlighted, and a box when all its ops are.
bool CardPainter::is_lit(const PlacedItem& placed) const {
  const int highlighted = highlighted_in(placed);
  return highlighted > 0 && highlighted >= item_of(placed).tally.ops;
}

/// The colours of a card's stripe, with their shares of it.
std::vector<std::pair<QColor, double>> CardPainter::colours_of(const PlacedItem& placed) const {
  const ItemMarks& marks = marks_of(placed);
  if (picture_.marks.by_time()) {
    return {{marks.milliseconds > 0
                 ? theme_.heat(marks.milliseconds /
                               (item_of(placed).is_box() ? picture_.slowest.box : picture_.slowest.op))
                 : theme_.border,
             1}};
  }
  // One op that diverges must not be lost among a box's thousand.
  if (picture_.marks.by_error()) {
    const Grade grade = grade_of(marks.comparison);
    return {{grade == Grade::Unchecked ? theme_.border : theme_.colour(category_of(grade).hue), 1}};
  }
  std::vector<std::pair<QColor, double>> colours;
  const double total = std::accumulate(marks.hues.begin(), marks.hues.end(), 0.0);
  for (size_t hue = 0; hue < kHueCount; ++hue) {
    if (marks.hues.at(hue) > 0)
      colours.emplace_back(theme_.hues.at(hue), static_cast<double>(marks.hues.at(hue)) / total);
  }
  return colours;
}

QColor CardPainter::box_fill(const PlacedItem& box) const {
  const QColor fill = mix(theme_.canvas, theme_.wire, box.depth % 2 == 0 ? 0.09 : 0.02);
  return is_lit(box) ? mix(fill, theme_.accent, 0.04) : fill;
}

QColor CardPainter::patch_colour(const PlacedItem& placed, bool as_background) const {
  if (as_background) {
    if (item_of(placed).kind() == ItemKind::Offload) return mix(theme_.canvas, offload_colour(placed), 0.3);
    return mix(theme_.canvas, theme_.wire, std::min(0.1 * (placed.depth + 1), 0.3));
  }
  const auto colours = colours_of(placed);
  if (colours.empty()) return theme_.wire;
  return mix(std::ranges::max(colours, {}, &std::pair<QColor, double>::second).first, theme_.canvas, 0.3);
}

QColor CardPainter::offload_colour(const PlacedItem& outline) const {
  return theme_.colour(picture_.marks.placement_hues.of_backend(item_of(outline).entry->node->backend));
}

/// A tag on the outline's top border.
void CardPainter::draw_offload_label(const PlacedItem& outline) const {
  const std::string title = card_of(*picture_.scene.tree, outline.id, picture_.naming).title;
  QRectF tag(outline.rect.left + kRightInset, outline.rect.top - 5,
             width_of(fonts_.small, title) + kChipPadding, 15);
  painter_.fillPath(rounded(tag, 4), mix(offload_colour(outline), Qt::black, 0.2));
  tag.setLeft(tag.left() + kChipPadding + 1);
  draw_text(tag, title, fonts_.small, Qt::white);
}

void CardPainter::draw_header(const PlacedItem& box) const {
  if (item_of(box).kind() == ItemKind::Offload && shows_small_text()) draw_offload_label(box);
  if (item_of(box).is_outline() || box.rect.top < area_.top() - kHeaderHeight) return;
  const QRectF band(box.rect.left, box.rect.top, box.rect.right - box.rect.left, kHeaderHeight);
  const double strength = picture_.hovered == &box ? 0.24 : 0.14;
  const QColor fill = mix(box_fill(box), is_lit(box) ? theme_.accent : theme_.wire, strength);
  const Card card = card_of(*picture_.scene.tree, box.id, picture_.naming);
  QRectF line = band.adjusted(kLeftInset - 4, 0, -kRightInset, 0);
  if (shows_small_text()) {
    painter_.fillPath(rounded(band.adjusted(0.6, 0.6, -0.6, 0), kRadius + 2.5), fill);
    painter_.fillRect(band.adjusted(0.6, kHeaderHeight / 2.0, -0.6, 0), fill);
    draw_error(box, line);
    draw_title_line(box, card, line);
  } else {
    painter_.fillRect(band, fill);
    draw_text(line, card.title, fonts_.large, theme_.text);
  }
  draw_cursor(box);
}

void CardPainter::draw_card(const PlacedItem& card) const {
  const QRectF rect = to_qt(card.rect);
  const Item& item = item_of(card);
  draw_cursor(card);
  const Card words = card_of(*picture_.scene.tree, card.id, picture_.naming);
  if (is_terminal(item)) return draw_terminal(card, words);
  draw_body(card, rect);
  draw_ring(card, rect, kRadius);
  const QRectF inside = rect.adjusted(kLeftInset, kVerticalPadding, -kRightInset, -kVerticalPadding);
  if (!shows_small_text()) {
    QRectF line = inside;
    return draw_text(line, words.title, fonts_.large, theme_.text);
  }
  draw_title_line(card, words, {inside.topLeft(), QSizeF(inside.width(), kTitleLine)});
  QRectF line(inside.left(), inside.top() + kTitleLine, inside.width(), kCaptionLine);
  draw_error(card, line);
  draw_text(line, picture_.marks.by_error() ? "" : words.placement, fonts_.small,
            runs_in_libtorch(item) ? mix(theme_.colour(Hue::Purple), theme_.text, 0.35) : theme_.muted,
            Qt::AlignRight);
  if (const int lit = highlighted_in(card); lit > 0 && !is_lit(card)) {
    draw_text(line, cat(lit, " of ", plural(item.tally.ops, "op"), " selected"), fonts_.caption,
              theme_.accent);
  } else {
    draw_text(line, words.caption, fonts_.caption,
              item.is_box() ? theme_.muted : mix(theme_.text, theme_.muted, 0.4));
  }
  draw_chips(words, {inside.left(), inside.bottom() - kChipLine + 2, inside.width(), kChipLine - 3.0});
}

void CardPainter::draw_terminal(const PlacedItem& placed, const Card& card) const {
  const QRectF rect = to_qt(placed.rect);
  const double radius = (kTitleLine / 2.0) + kVerticalPadding;
  const QColor fill = mix(theme_.text, theme_.canvas, theme_.is_dark ? 0.75 : 0.16);
  const QColor ink = theme_.is_dark ? theme_.text : theme_.surface;
  painter_.fillPath(rounded(rect, radius), fill);
  draw_ring(placed, rect, radius);
  QRectF line(rect.left() + kLeftInset + 3, rect.top() + kVerticalPadding, rect.width() - kLeftInset - 3,
              kTitleLine);
  draw_chips(card, {line.left(), line.bottom() + 1, line.width(), kChipLine - 3.0});
  draw_text(line, card.title, fonts_.title, ink);
  draw_text(line, card.note, fonts_.caption, mix(ink, fill, 0.35));
}

void CardPainter::draw_body(const PlacedItem& placed, const QRectF& rect) const {
  const Item& item = item_of(placed);
  const auto colours = colours_of(placed);
  const bool is_copy = !item.is_box() && item.tally.copies > 0;
  const bool is_foreign = !item.is_box() && runs_in_libtorch(item);
  QColor fill = theme_.surface;
  const double strength = picture_.marks.colouring == ColourBy::OpClass ? 0.06 : 0.17;
  // A box of several devices or backends takes after most of its ops. Its stripe shows the rest.
  if (colours.size() == 1 || (!colours.empty() && picture_.marks.colouring != ColourBy::OpClass)) {
    fill = theme_.tint(std::ranges::max(colours, {}, &std::pair<QColor, double>::second).first, strength);
  }
  if (is_copy) fill = theme_.surface;
  QPen edge(picture_.hovered == &placed ? theme_.muted : mix(theme_.border, theme_.wire, 0.3), 1);
  if (is_foreign) edge = QPen(theme_.colour(Hue::Purple), 1.5);
  if (is_copy) edge = QPen(theme_.text, 2);
  // A second sheet peeks out, since there is more inside.
  if (item.is_box())
    draw_frame(rect.translated(3, 3), kRadius, edge, mix(theme_.surface, theme_.border, 0.5));
  draw_frame(rect, kRadius, edge, fill);
  if (is_foreign) draw_hatching(rect.adjusted(kStripe, 1.5, -2, -1.5), mix(fill, edge.color(), 0.22));
  draw_stripe(rect, colours);
}

void CardPainter::draw_title_line(const PlacedItem& placed, const Card& card, QRectF line) const {
  if (item_of(placed).is_box()) {
    draw_chevron(painter_, {line.left() + 4, line.center().y()}, placed.is_open, theme_.muted);
    line.setLeft(line.left() + kChevronWidth);
  }
  if (const double time = marks_of(placed).milliseconds; time > 0) {
    const double right = line.right();
    draw_text(line, time_text(time), fonts_.time, picture_.times_outdated ? theme_.muted : theme_.text,
              Qt::AlignRight);
    if (picture_.times_outdated)
      painter_.drawLine(QLineF(line.right() + kWordGap, line.center().y() + 1, right, line.center().y() + 1));
  }
  draw_text(line, card.title, fonts_.title, theme_.text);
  draw_badge(line, card.repeats, theme_.text, Qt::AlignLeft);
  draw_badge(line, card.precision, theme_.colour(precision_hue(card.precision)), Qt::AlignLeft);
  draw_text(line, card.note, fonts_.caption, theme_.muted);
}

void CardPainter::draw_badge(QRectF& line, const std::string& text, const QColor& colour,
                             Qt::AlignmentFlag side) const {
  const double width = width_of(fonts_.small, text) - kWordGap + (2 * kChipPadding);
  if (text.empty() || width > line.width()) return;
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
  if (!picture_.marks.by_error()) return;
  draw_badge(line, badge_text(marks_of(placed).comparison),
             picture_.errors_outdated ? theme_.border : colours_of(placed).front().first, Qt::AlignRight);
}

void CardPainter::draw_chips(const Card& card, QRectF line) const {
  for (const Chip& chip : card.chips) {
    const double width =
        std::min(width_of(fonts_.small, chip.text) - kWordGap + (2 * kChipPadding), line.width());
    if (width == line.width() && width < 6 * kChipPadding) return;
    const bool lit = chip.node != nullptr && picture_.marks.coverage.covers(*chip.node);
    QRectF rect(line.topLeft(), QSizeF(width, line.height()));
    painter_.fillPath(rounded(rect, 3), theme_.tint(lit ? theme_.accent : theme_.wire, 0.18));
    rect.adjust(kChipPadding, 0, 0, 0);
    draw_text(rect, chip.text, fonts_.small, mix(theme_.text, theme_.muted, 0.6));
    line.setLeft(line.left() + width + kChipGap);
  }
}

void CardPainter::draw_text(QRectF& line, const std::string& text, const Typeface& face, const QColor& colour,
                            Qt::AlignmentFlag side) const {
  if (text.empty() || line.width() <= 0) return;
  const std::string shown = face.elided(text, line.width());
  const double width = face.width(shown);
  painter_.setPen(colour);
  // Texts of different sizes on one line share the baseline of the line's height.
  const double baseline =
      line.center().y() + (line.height() >= kTitleLine ? 4.6 : 3.6) + (face.pixel_size() > 20 ? 4 : 0);
  face.draw(painter_, QPointF(side == Qt::AlignLeft ? line.left() : line.right() - width, baseline), shown);
  if (side == Qt::AlignLeft) {
    line.setLeft(line.left() + width + kWordGap);
  } else {
    line.setRight(line.right() - width - kWordGap);
  }
}

}  // namespace spanlight::ui
