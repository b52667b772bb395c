#include "ui/graph/minimap.h"

#include <QMouseEvent>
#include <QPainter>
#include <algorithm>

#include "ui/graph/graph_view.h"

namespace spanlight::ui {
namespace {

constexpr double kMapInset = 6;
constexpr double kMostScale = 0.15;
constexpr double kLeastFrame = 6;

}  // namespace

Minimap::Minimap(GraphView& view) : QWidget(&view), view_(view) {
  setObjectName("minimap");
  setAccessibleName("Minimap");
  setAttribute(Qt::WA_OpaquePaintEvent);
  setCursor(Qt::PointingHandCursor);
}

void Minimap::redraw() {
  drawing_ = {};
  update();
}

QTransform Minimap::transform() const {
  const Size size = view_.scene() != nullptr ? view_.scene()->size : Size{};
  const auto scale = [](int room, int length) {
    return std::min(std::max(room - (2 * kMapInset), 1.0) / std::max(length, 1), kMostScale);
  };
  const double across = scale(width(), size.width);
  return {across, 0, 0, scale(height(), size.height), (width() - (size.width * across)) / 2, kMapInset};
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
  const QSize pixels = size() * devicePixelRatio();
  if (drawing_.size() != pixels) {
    drawing_ = QPixmap(pixels);
    drawing_.fill(theme().surface);
    QPainter painter(&drawing_);
    if (view_.scene() != nullptr)
      paint_silhouette(painter, view_.picture(),
                       transform() * QTransform::fromScale(devicePixelRatio(), devicePixelRatio()));
  }
  QPainter painter(this);
  painter.drawPixmap(rect(), drawing_);
  painter.fillRect(0, 0, 1, height(), theme().border);
  if (view_.scene() == nullptr) return;
  QRectF frame = transform().mapRect(view_.visible_area());
  const double growth = std::max(kLeastFrame - frame.height(), 0.0) / 2;
  frame = frame.adjusted(0, -growth, 0, growth) & QRectF(rect()).adjusted(2.5, 1.5, -1.5, -1.5);
  QColor veil = theme().text;
  veil.setAlpha(18);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(theme().muted);
  painter.setBrush(veil);
  painter.drawRoundedRect(frame, 2, 2);
}

void Minimap::mousePressEvent(QMouseEvent* event) { mouseMoveEvent(event); }

void Minimap::mouseMoveEvent(QMouseEvent* event) {
  if (event->buttons().testFlag(Qt::LeftButton) && view_.scene() != nullptr)
    view_.centre_on(transform().inverted().map(event->position()));
}

}  // namespace spanlight::ui
