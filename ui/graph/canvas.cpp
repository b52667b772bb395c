#include "ui/graph/canvas.h"

#include <QMouseEvent>
#include <QScrollBar>
#include <algorithm>
#include <cmath>

namespace spanlight::ui {
namespace {

constexpr double kLeastZoom = 0.01;
constexpr double kMostZoom = 4;
constexpr double kMostFillingZoom = 1.5;
constexpr double kMostFirstZoom = 1.25;
constexpr double kLegibleZoom = 0.8;
constexpr double kMargin = 14;
/// Left free for a label that floats at the top of the view.
constexpr double kOverlayRoom = 42;
/// So much of the drawing always stays in view.
constexpr double kKeptInView = 60;
constexpr double kDragDistance = 5;
constexpr double kNotch = 120;

void set_bar(QScrollBar& bar, double origin, double extent, int view) {
  const int value = qRound(-origin);
  const bool fits = origin >= 0 && origin + extent <= view;
  bar.setRange(fits ? value : std::min(value, qRound(-kMargin)),
               fits ? value : std::max(value, qRound(extent + kMargin - view)));
  bar.setPageStep(view);
  bar.setSingleStep(qRound(kKeptInView));
  bar.setValue(value);
}

/// Where a span's start should be: unmoved if it is in view, else centred. One that is too long starts after
/// `room`, since a title lies at the top left.
double start_in_view(double start, double length, double view, double room) {
  if (start >= 0 && start + length <= view) return start;
  return std::max((view - length) / 2, length > view ? room : 0);
}

}  // namespace

Canvas::Canvas() {
  setFrameShape(QFrame::NoFrame);
  viewport()->setMouseTracking(true);
  viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
}

void Canvas::zoom_by(double factor) { zoom_at(QRectF(viewport()->rect()).center(), zoom_ * factor); }

void Canvas::zoom_at(QPointF position, double zoom) {
  const QPointF point = to_drawing(position);
  zoom_ = std::clamp(zoom, least_zoom(), kMostZoom);
  hold(point, position);
}

double Canvas::zoom_to_show(QSizeF size) const {
  return std::min((viewport()->width() - (2 * kMargin)) / std::max(size.width(), 1.0),
                  (viewport()->height() - (2 * kMargin)) / std::max(size.height(), 1.0));
}

/// However large the drawing, all of it can be seen.
double Canvas::least_zoom() const { return std::clamp(zoom_to_show(extent_), 1e-6, kLeastZoom); }

void Canvas::centre_on(QPointF point) {
  const QPointF middle = QRectF(viewport()->rect()).center();
  const bool fits_across = extent_.width() * zoom_ <= viewport()->width();
  hold({fits_across ? extent_.width() / 2 : point.x(), point.y()}, middle);
}

void Canvas::fill_view_with(const QRectF& area) {
  zoom_ = std::clamp(zoom_to_show(area.size()), least_zoom(), kMostFillingZoom);
  hold(area.center(), QRectF(viewport()->rect()).center());
}

void Canvas::scroll_to(const QRectF& area) {
  const QRectF shown = transform().mapRect(area);
  // The start of what is too long wins over its end.
  const auto shift = [](double start, double end, double view, double room) {
    return std::max(room - start, std::min(0.0, view - room - end));
  };
  move_to(origin_ + QPointF(shift(shown.left(), shown.right(), viewport()->width(), kMargin),
                            shift(shown.top(), shown.bottom(), viewport()->height(), kOverlayRoom)));
}

void Canvas::fit() {
  zoom_ = std::clamp(zoom_to_show(extent_), least_zoom(), kMostFirstZoom);
  hold(QRectF({}, extent_).center(), QRectF(viewport()->rect()).center());
}

void Canvas::show_first(QPointF body) {
  if (fits_legibly(QRectF({}, extent_))) {
    fit();
  } else {
    zoom_ = std::clamp(zoom_to_show({extent_.width(), 0}), kLegibleZoom, 1.0);
    const bool fits_across = extent_.width() * zoom_ <= viewport()->width();
    hold({fits_across ? extent_.width() / 2 : body.x(), 0}, {viewport()->width() / 2.0, 0});
  }
  first_body_ = body;
}

bool Canvas::fits_legibly(const QRectF& area) const { return zoom_to_show(area.size()) >= kLegibleZoom; }

void Canvas::bring_into_view(const QRectF& area) {
  const double fitting = zoom_to_show(area.size());
  if (zoom_ < kLegibleZoom || zoom_ > fitting) {
    zoom_at(transform().map(area.center()), std::clamp(fitting, kLegibleZoom, std::max(zoom_, 1.0)));
  }
  const QRectF shown = transform().mapRect(area);
  hold(area.topLeft(), {start_in_view(shown.left(), shown.width(), viewport()->width(), kMargin),
                        start_in_view(shown.top(), shown.height(), viewport()->height(), kOverlayRoom)});
}

void Canvas::set_extent(QSizeF extent) {
  extent_ = extent;
  move_to(origin_);
}

void Canvas::hold(QPointF point, QPointF position) { move_to(position - (point * zoom_)); }

QRectF Canvas::visible_area() const { return transform().inverted().mapRect(QRectF(viewport()->rect())); }

void Canvas::move_to(QPointF origin) {
  first_body_.reset();
  const QSizeF size = extent_ * zoom_;
  const auto keep_in_view = [](double start, double length, int view) {
    const double kept = std::min({kKeptInView, length, view / 2.0});
    return std::round(std::clamp(start, kept - length, view - kept));
  };
  origin_ = {keep_in_view(origin.x(), size.width(), viewport()->width()),
             keep_in_view(origin.y(), size.height(), viewport()->height())};
  is_setting_bars_ = true;
  set_bar(*horizontalScrollBar(), origin_.x(), size.width(), viewport()->width());
  set_bar(*verticalScrollBar(), origin_.y(), size.height(), viewport()->height());
  is_setting_bars_ = false;
  viewport()->update();
  view_moved();
}

void Canvas::scrollContentsBy(int /*dx*/, int /*dy*/) {
  if (is_setting_bars_) return;
  first_body_.reset();
  origin_ = QPointF(-horizontalScrollBar()->value(), -verticalScrollBar()->value());
  viewport()->update();
  view_moved();
}

void Canvas::resizeEvent(QResizeEvent* event) {
  if (first_body_) return show_first(*first_body_);
  // What was in the middle stays there, unless it is only a scroll bar that came or went.
  const int growth = event->oldSize().isValid() ? event->size().width() - event->oldSize().width() : 0;
  const bool is_bar = std::abs(growth) <= verticalScrollBar()->sizeHint().width();
  move_to(origin_ + QPointF(is_bar ? 0 : growth / 2.0, 0));
}

void Canvas::mousePressEvent(QMouseEvent* event) {
  grip_ = event->position();
  is_dragging_ = false;
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
  if (!grip_) return;
  const QPointF step = event->position() - *grip_;
  if (!is_dragging_ && step.manhattanLength() < kDragDistance) return;
  is_dragging_ = true;
  grip_ = event->position();
  viewport()->setCursor(Qt::ClosedHandCursor);
  move_to(origin_ + step);
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
  const bool is_click = grip_ && !is_dragging_ && event->button() == Qt::LeftButton;
  grip_.reset();
  viewport()->unsetCursor();
  if (is_click) clicked(to_drawing(event->position()));
}

void Canvas::keyPressEvent(QKeyEvent* event) {
  const auto way = [key = event->key()](Qt::Key back, Qt::Key on) {
    return (key == back ? 1 : 0) - (key == on ? 1 : 0);
  };
  const QPointF step(kKeptInView * way(Qt::Key_Left, Qt::Key_Right),
                     (kKeptInView * way(Qt::Key_Up, Qt::Key_Down)) +
                         ((viewport()->height() - kKeptInView) * way(Qt::Key_PageUp, Qt::Key_PageDown)));
  if (step.isNull()) return event->ignore();
  move_to(origin_ + step);
}

void Canvas::wheelEvent(QWheelEvent* event) {
  if (event->modifiers().testFlag(Qt::ControlModifier)) {
    return zoom_at(event->position(), zoom_ * std::pow(kZoomStep, event->angleDelta().y() / kNotch));
  }
  const QPoint step = event->pixelDelta().isNull() ? event->angleDelta() * 0.75 : event->pixelDelta();
  move_to(origin_ + (event->modifiers().testFlag(Qt::ShiftModifier) ? step.transposed() : step));
}

}  // namespace spanlight::ui
