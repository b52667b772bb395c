#include "ui/charts/figure_painter.h"

#include <QPainter>
#include <algorithm>
#include <cmath>

#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr double kNarrowestParted = 3;
constexpr double kNarrowestCaptioned = 26;
constexpr size_t kMostRoundDots = 2000;

double fraction_along(const Axis& axis, double value) {
  if (axis.is_logarithmic) return std::log(value / axis.low) / std::log(axis.high / axis.low);
  return ((value / 2) - (axis.low / 2)) / ((axis.high / 2) - (axis.low / 2));
}

QColor colour_of(Hue hue, bool is_pale) { return theme().tint(theme().colour(hue), is_pale ? 0.42 : 0.92); }

float part_of(const Parts& parts, ChartItem item) { return item < parts.size() ? parts[item] : 0; }

/// Which cells of the area have been drawn on.
class Occupancy {
 public:
  Occupancy(const QRectF& area, double cell)
      : area_(area),
        cell_(cell),
        rows_(static_cast<size_t>(area.height() / cell) + 1),
        taken_(rows_ * (static_cast<size_t>(area.width() / cell) + 1)) {}

  /// Takes a column of cells, unless its top is taken already.
  bool take(double x, double top, double bottom) {
    const auto cell_of = [this](double offset, double length) {
      return static_cast<size_t>(std::clamp(offset, 0.0, length) / cell_);
    };
    char* column = &taken_[cell_of(x - area_.left(), area_.width()) * rows_];
    char* first = column + cell_of(top - area_.top(), area_.height());
    if (*first != 0) return false;
    std::fill(first, column + cell_of(bottom - area_.top(), area_.height()) + 1, 1);
    return true;
  }

 private:
  QRectF area_;
  double cell_;
  size_t rows_;
  std::vector<char> taken_;
};

bool is_in_view(const Box& box, const Projection& projection) {
  return box.right >= projection.x.low && box.left <= projection.x.high;
}

/// How much of a linear axis one pixel shows; 0 on a logarithmic one.
double length_of_pixel(const Projection& projection) {
  if (projection.x.is_logarithmic) return 0;
  return (projection.x.high / projection.area.width()) - (projection.x.low / projection.area.width());
}

/// Whether `box` lies in the lane of `last` and within half a pixel of its start, as most do in a long run.
bool adds_nothing(const Box& box, const Box* last, double pixel) {
  return last != nullptr && box.top == last->top && box.bottom == last->bottom && box.left >= last->left &&
         box.right < last->left + (pixel / 2);
}

/// Whole pixels, at least one each way, with a gap to the next box where there is room.
QRectF snapped(QRectF rect, const QRectF& area, bool is_seamless = false) {
  const double left = std::round(std::max(rect.left(), area.left() - 2));
  const double width = std::round(std::min(rect.right(), area.right() + 2)) - left;
  const double bottom = std::round(rect.bottom());
  const double height = std::max(std::round(rect.height()), 1.0);
  return {left, bottom - height, width >= kNarrowestParted && !is_seamless ? width - 1 : std::max(width, 1.0),
          height};
}

/// The accent is close to some hues, so the marks that are not selected step back.
QColor unselected_colour(Hue hue, bool is_pale, bool steps_back) {
  return theme().tint(colour_of(hue, is_pale), steps_back && !is_pale ? 0.6 : 1);
}

bool steps_back(const Figure& figure, const Parts& parts) {
  return !figure.keeps_colours && std::ranges::any_of(parts, [](float part) { return part > 0; });
}

void draw_bands(QPainter& painter, const Figure& figure, const Parts& parts, const Projection& projection) {
  Occupancy occupancy(projection.area, 1);
  for (const Box& box : figure.boxes) {
    if (part_of(parts, box.item) <= 0 || !is_in_view(box, projection)) continue;
    const QRectF rect = projection(box);
    if (occupancy.take(rect.left(), 0, 0))
      painter.fillRect(
          QRectF(rect.left() - 3, projection.area.top(), rect.width() + 5, projection.area.height()),
          theme().tint(theme().accent, 0.1));
  }
}

/// The selected ones come last, so that a thin one is not lost under its neighbours.
void draw_boxes(QPainter& painter, const Figure& figure, const Parts& parts, const Projection& projection) {
  const bool is_faint = steps_back(figure, parts);
  const double pixel = length_of_pixel(projection);
  for (const bool is_selected_pass : {false, true}) {
    Occupancy occupancy(projection.area, 1);
    const Box* last = nullptr;
    for (const Box& box : figure.boxes) {
      const float part = figure.keeps_colours ? 0 : part_of(parts, box.item);
      if ((is_selected_pass ? part <= 0 : part >= 1) || !is_in_view(box, projection)) continue;
      if (figure.has_lanes && adds_nothing(box, last, pixel)) continue;
      last = &box;
      QRectF rect = snapped(projection(box), projection.area, figure.is_seamless);
      if (is_selected_pass) rect.setTop(rect.bottom() - std::max(std::round(rect.height() * part), 1.0));
      if (rect.width() == 1 && !occupancy.take(rect.left(), rect.top(), rect.bottom() - 1)) continue;
      painter.fillRect(rect, is_selected_pass ? theme().tint(theme().accent, box.is_pale ? 0.35 : 1)
                                              : unselected_colour(box.hue, box.is_pale, is_faint));
    }
  }
}

void draw_dots(QPainter& painter, const Figure& figure, const Parts& parts, const Projection& projection) {
  constexpr double kCrowdedSide = 3;
  const auto is_shown = [&](const Dot& dot) {
    return dot.x >= projection.x.low && dot.x <= projection.x.high;
  };
  const bool is_crowded = static_cast<size_t>(std::ranges::count_if(figure.dots, is_shown)) > kMostRoundDots;
  const bool is_faint = steps_back(figure, parts);
  painter.setRenderHint(QPainter::Antialiasing, !is_crowded);
  painter.setPen(QPen(theme().surface, 0.7));
  for (const bool is_selected_pass : {false, true}) {
    Occupancy occupancy(projection.area, is_crowded ? kCrowdedSide : 1);
    for (const Dot& dot : figure.dots) {
      if ((part_of(parts, dot.item) > 0) != is_selected_pass || !is_shown(dot)) continue;
      const QPointF centre = projection(dot.x, dot.y);
      if (!occupancy.take(centre.x(), centre.y(), centre.y())) continue;
      const bool is_accented = is_selected_pass && (is_crowded || !figure.keeps_colours);
      const QColor colour = is_accented ? theme().accent : unselected_colour(dot.hue, false, is_faint);
      if (is_crowded) {
        painter.fillRect(QRectF(centre.x() - 1, centre.y() - 1, kCrowdedSide, kCrowdedSide), colour);
        continue;
      }
      painter.setBrush(colour);
      painter.drawEllipse(centre, dot.radius, dot.radius);
      if (!is_selected_pass) continue;
      painter.save();
      painter.setBrush(Qt::NoBrush);
      painter.setPen(QPen(theme().accent, 1.4));
      painter.drawEllipse(centre, dot.radius + 2, dot.radius + 2);
      painter.restore();
    }
  }
}

void draw_lane_captions(QPainter& painter, const Figure& figure, const Parts& parts,
                        const Projection& projection) {
  const bool is_faint = steps_back(figure, parts);
  const double shortest = kNarrowestCaptioned * length_of_pixel(projection);
  for (const Box& box : figure.boxes) {
    if (box.right - box.left < shortest || !is_in_view(box, projection)) continue;
    const QRectF room = snapped(projection(box), projection.area).adjusted(2, 0, -2, 0);
    if (room.width() < kNarrowestCaptioned) continue;
    const QColor behind =
        part_of(parts, box.item) > 0 ? theme().accent : unselected_colour(box.hue, false, is_faint);
    const QColor on_colour = qGray(behind.rgb()) < 130 ? QColor(Qt::white) : QColor(Qt::black);
    painter.setPen(box.is_pale ? theme().text : on_colour);
    painter.drawText(room, Qt::AlignCenter | Qt::TextSingleLine,
                     painter.fontMetrics().elidedText(to_qt(figure.caption(box.item)), Qt::ElideLeft,
                                                      static_cast<int>(room.width())));
  }
}

/// Over the boxes of each item, the tallest first, where no other caption is in the way.
void draw_bar_captions(QPainter& painter, const Figure& figure, const Projection& projection) {
  constexpr size_t kMostCaptions = 40;
  std::vector<Box> bars;
  for (const Box& box : figure.boxes) {
    if (!is_in_view(box, projection)) continue;
    if (bars.empty() || bars.back().item != box.item) bars.push_back(box);
    bars.back().right = box.right;
    bars.back().top = std::max(bars.back().top, box.top);
  }
  const size_t count = bars.size() <= kMostCaptions ? bars.size() : 1;
  std::ranges::partial_sort(bars, bars.begin() + static_cast<ptrdiff_t>(count), std::greater(), &Box::top);
  std::vector<QRectF> taken;
  painter.setPen(theme().text);
  for (size_t index = 0; index < count; ++index) {
    const QString text = to_qt(figure.caption(bars[index].item));
    if (text.isEmpty()) continue;
    const QRectF bar = projection(bars[index]);
    QRectF room({}, painter.fontMetrics().size(Qt::TextSingleLine, text) + QSize(2, 0));
    room.moveBottomLeft(
        {std::max(std::min(bar.center().x() - (room.width() / 2), projection.area.right() - room.width()),
                  projection.area.left()),
         bar.top() - 1});
    if (std::ranges::any_of(taken, [&](const QRectF& other) { return other.intersects(room); })) continue;
    painter.drawText(taken.emplace_back(room), Qt::AlignCenter | Qt::TextSingleLine, text);
  }
}

void draw_line_labels(QPainter& painter, const Figure& figure, const Projection& projection) {
  painter.setPen(theme().muted);
  std::vector<QRectF> taken;
  for (const Line& line : figure.lines) {
    const QString text = to_qt(line.label);
    const QPointF end = projection(line.x.back(), line.y.back());
    QRectF room({}, painter.fontMetrics().size(Qt::TextSingleLine, text) + QSize(4, 0));
    room.moveBottomRight({std::min(end.x() + (room.width() / 2), projection.area.right()), end.y() - 1});
    for (const QRectF& other : taken) {
      if (room.intersects(other)) room.moveRight(other.left() - 8);
    }
    room.moveTopLeft(
        {std::max(room.left(), projection.area.left()), std::max(room.top(), projection.area.top())});
    painter.drawText(taken.emplace_back(room), Qt::AlignCenter | Qt::TextSingleLine, text);
  }
}

}  // namespace

QPointF Projection::operator()(double across, double up) const {
  return {area.left() + (fraction_along(x, across) * area.width()),
          area.bottom() - (fraction_along(y, up) * area.height())};
}

void draw_marks(QPainter& painter, const Figure& figure, const Parts& parts, const Projection& projection) {
  if (projection.area.isEmpty()) return;
  painter.save();
  painter.setClipRect(projection.area);
  painter.setRenderHint(QPainter::Antialiasing, false);
  painter.setFont(text_font(kChartFontPixels));
  if (figure.keeps_colours) draw_bands(painter, figure, parts, projection);
  draw_boxes(painter, figure, parts, projection);
  draw_dots(painter, figure, parts, projection);
  if (figure.caption && figure.has_lanes) draw_lane_captions(painter, figure, parts, projection);
  if (figure.caption && !figure.has_lanes) draw_bar_captions(painter, figure, projection);
  draw_line_labels(painter, figure, projection);
  painter.restore();
}

void draw_legend(QPainter& painter, const Figure& figure, const QRectF& area) {
  constexpr double kSwatch = 9;
  painter.setFont(text_font(kChartFontPixels));
  painter.setPen(theme().muted);
  const double middle = area.top() - (kLegendHeight / 2.0) - 1;
  double left = area.left();
  for (const Key& key : figure.keys) {
    const QString name = to_qt(key.name);
    const int width = painter.fontMetrics().horizontalAdvance(name);
    painter.fillRect(QRectF(left, std::round(middle - (kSwatch / 2)), kSwatch, kSwatch),
                     colour_of(key.hue, key.is_pale));
    painter.drawText(QRectF(left + kSwatch + 4, middle - 8, width + 2, 16), Qt::AlignVCenter, name);
    left += kSwatch + width + 16;
  }
}

std::optional<ChartItem> item_at(QPointF point, const Figure& figure, const Projection& projection) {
  std::optional<ChartItem> found;
  double nearest = 8;
  const auto offer = [&](ChartItem item, double distance) {
    if (distance >= nearest) return;
    nearest = distance;
    found = item;
  };
  for (const Box& box : figure.boxes) {
    if (!is_in_view(box, projection)) continue;
    const QRectF rect = projection(box);
    const double across = std::max({rect.left() - point.x(), point.x() - rect.right(), 0.0});
    const double up = std::max({rect.top() - point.y(), point.y() - rect.bottom(), 0.0});
    // Of the boxes within one pixel, the one that is seen is the tallest.
    offer(box.item, figure.has_lanes ? across + up : std::floor(across) + (up / projection.area.height()));
  }
  for (const Dot& dot : figure.dots) {
    const QPointF offset = projection(dot.x, dot.y) - point;
    offer(dot.item, std::hypot(offset.x(), offset.y()));
  }
  return found;
}

}  // namespace spanlight::ui
