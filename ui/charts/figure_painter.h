// Draws a figure's boxes, dots and words between two axes, and finds the item at a point.
#pragma once

#include <QRectF>
#include <optional>

#include "ui/logic/charts/items.h"

class QPainter;

namespace spanlight::ui {

/// Maps the part of a figure that is in view to pixels.
struct Projection {
  QRectF area;
  Axis x;
  Axis y;

  QPointF operator()(double across, double up) const;
  QRectF operator()(const Box& box) const {
    return {(*this)(box.left, box.top), (*this)(box.right, box.bottom)};
  }
};

inline constexpr int kChartFontPixels = 11;
/// The height of the legend, which lies above the area.
inline constexpr int kLegendHeight = 17;

/// The work is bounded by the pixels, however many marks share them.
void draw_marks(QPainter& painter, const Figure& figure, const Parts& parts, const Projection& projection);
void draw_legend(QPainter& painter, const Figure& figure, const QRectF& area);

/// The nearest within a few pixels. A standing box's whole column counts, so that a low one can be hit.
std::optional<ChartItem> item_at(QPointF point, const Figure& figure, const Projection& projection);

}  // namespace spanlight::ui
