// A view onto a large drawing that pans and zooms.
#pragma once

#include <QAbstractScrollArea>
#include <QTransform>
#include <optional>

namespace spanlight::ui {

/// The drawing may lie anywhere in the view, not only where scroll bars could put it, so that one point of it
/// can hold still while it grows or shrinks.
class Canvas : public QAbstractScrollArea {
 public:
  static constexpr double kZoomStep = 1.2;

  Canvas();

  double zoom() const { return zoom_; }
  /// Around the middle of the view.
  void zoom_by(double factor);
  /// Shows all of the drawing.
  void fit();
  /// From the drawing to the viewport.
  QTransform transform() const { return {zoom_, 0, 0, zoom_, origin_.x(), origin_.y()}; }
  QRectF visible_area() const;
  void centre_on(QPointF point);

 protected:
  virtual void clicked(QPointF point) = 0;
  virtual void view_moved() = 0;

  void set_extent(QSizeF extent);
  /// Puts a point of the drawing at a position in the viewport.
  void hold(QPointF point, QPointF position);
  /// Fills the view with all of the drawing where it stays legible. Otherwise it shows the top, as large as
  /// the view's width allows, and where that is too narrow, the part around `body`. It does so again at each
  /// new size of the view, until anything else moves it.
  void show_first(QPointF body);
  bool fits_legibly(const QRectF& area) const;
  /// Moves and zooms no more than it takes to show an area legibly.
  void bring_into_view(const QRectF& area);
  /// Zooms in or out until an area just fits.
  void fill_view_with(const QRectF& area);
  /// Moves just far enough to show an area with some room around it.
  void scroll_to(const QRectF& area);
  QPointF to_drawing(QPointF position) const { return (position - origin_) / zoom_; }

  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void scrollContentsBy(int dx, int dy) override;

 private:
  void zoom_at(QPointF position, double zoom);
  void move_to(QPointF origin);
  double zoom_to_show(QSizeF size) const;
  double least_zoom() const;

  QSizeF extent_;
  /// Where the drawing's top left corner is in the viewport.
  QPointF origin_;
  double zoom_ = 1;
  /// The `body` of `show_first`, for as long as that decides the view.
  std::optional<QPointF> first_body_;
  /// Where the button went down or, while dragging, where the pointer last was.
  std::optional<QPointF> grip_;
  bool is_dragging_ = false;
  bool is_setting_bars_ = false;
};

}  // namespace spanlight::ui
