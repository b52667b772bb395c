#include "ui/charts/plot.h"

#include <qcustomplot.h>

#include <QMetaMethod>
#include <QToolTip>
#include <QVBoxLayout>

#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr int kAxisRoom = 56;
constexpr int kRoomForXTick = 70;
constexpr int kRoomForYTick = 24;
constexpr int kDragDistance = 5;
constexpr double kDeepestZoom = 1e-7;

/// Each item with its place along x, from left to right.
std::vector<std::pair<double, ChartItem>> places_of(const Figure& figure) {
  std::vector<std::pair<double, ChartItem>> places;
  for (const Box& box : figure.boxes) {
    if (places.empty() || places.back().second != box.item)
      places.emplace_back((box.left + box.right) / 2, box.item);
  }
  for (const Dot& dot : figure.dots) places.emplace_back(dot.x, dot.item);
  std::ranges::sort(places);
  return places;
}

void set_axis(QCPAxis& shown, const Axis& axis) {
  const QSignalBlocker blocker(shown);
  shown.setScaleType(axis.is_logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
  shown.setRange(axis.low, axis.high);
  shown.setLabel(to_qt(axis.title));
}

Axis in_view(const QCPAxis& shown, const Axis& axis) {
  return {shown.range().lower, shown.range().upper, axis.unit, axis.is_logarithmic};
}

/// Names lie in one row where they fit and in two where they do not. Where even that is too tight, some are
/// left out.
QMap<double, QString> name_ticks(const Axis& axis, int width) {
  const QFontMetrics metrics(text_font(kChartFontPixels));
  const std::vector<Tick> ticks = ticks_of(axis, 2 * width / kRoomForXTick + 4);
  const double stride = ticks.size() > 1 ? ticks[1].position - ticks[0].position : 1;
  const double room = width * stride / (axis.high - axis.low);
  const bool staggers = std::ranges::any_of(
      ticks, [&](const Tick& tick) { return metrics.horizontalAdvance(to_qt(tick.text)) + 5 > room; });
  QMap<double, QString> texts;
  for (const Tick& tick : ticks) {
    const QString name =
        metrics.elidedText(to_qt(tick.text).simplified(), Qt::ElideLeft, static_cast<int>(2 * room) - 6);
    texts[tick.position] = staggers && texts.size() % 2 == 1 ? '\n' + name : name;
  }
  return texts;
}

QMap<double, QString> plain_ticks(const Axis& axis, int most) {
  QMap<double, QString> texts;
  for (const Tick& tick : ticks_of(axis, most)) texts[tick.position] = to_qt(tick.text);
  return texts;
}

void set_texts(QCPAxis& axis, const QMap<double, QString>& texts) {
  const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
  for (auto tick = texts.begin(); tick != texts.end(); ++tick) ticker->addTick(tick.key(), tick.value());
  axis.setTicker(ticker);
}

}  // namespace

/// One layerable for all marks, where a plottable for each colour would draw each of many thousands.
class Plot::MarksLayer final : public QCPLayerable {
 public:
  explicit MarksLayer(const Plot& owner) : QCPLayerable(owner.plot_, "main"), owner_(owner) {}

 private:
  void applyDefaultAntialiasingHint(QCPPainter* /*painter*/) const override {}
  void draw(QCPPainter* painter) override {
    const Projection projection = owner_.projection();
    draw_marks(*painter, owner_.figure_, owner_.parts_, projection);
    draw_legend(*painter, owner_.figure_, projection.area);
    if (!owner_.outdated_) return;
    painter->setOpacity(0.5);
    painter->fillRect(projection.area, theme().surface);
  }

  const Plot& owner_;
};

Plot::Plot() : plot_(new QCustomPlot) {
  new MarksLayer(*this);
  plot_->setPlottingHint(QCP::phCacheLabels, false);
  plot_->setMinimumSize(160, 90);
  plot_->setMouseTracking(true);
  plot_->setFocusProxy(this);
  plot_->axisRect()->setRangeDrag(Qt::Horizontal);
  plot_->axisRect()->setRangeZoom(Qt::Horizontal);
  plot_->axisRect()->setRangeZoomFactor(0.7);
  plot_->installEventFilter(this);
  setFocusPolicy(Qt::StrongFocus);
  connect(plot_->xAxis, qOverload<const QCPRange&>(&QCPAxis::rangeChanged), this, &Plot::keep_in_bounds);
  connect(plot_, &QCustomPlot::beforeReplot, this, &Plot::set_ticks);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addWidget(plot_);
  set_figure({});
}

QWidget* Plot::surface() const { return plot_; }

Projection Plot::projection() const {
  return {plot_->axisRect()->rect(), in_view(*plot_->xAxis, figure_.x), in_view(*plot_->yAxis, figure_.y)};
}

QPoint Plot::centre_of(ChartItem item) const {
  if (const auto box = std::ranges::find(figure_.boxes, item, &Box::item); box != figure_.boxes.end())
    return projection()(*box).center().toPoint();
  const auto dot = std::ranges::find(figure_.dots, item, &Dot::item);
  return dot == figure_.dots.end() ? QPoint(-1, -1) : projection()(dot->x, dot->y).toPoint();
}

void Plot::set_figure(Figure figure) {
  figure_ = std::move(figure);
  parts_.clear();
  current_.reset();
  set_axis(*plot_->xAxis, figure_.x);
  set_axis(*plot_->yAxis, figure_.y);
  plot_->setInteraction(QCP::iRangeDrag, figure_.zooms);
  plot_->setInteraction(QCP::iRangeZoom, figure_.zooms);
  restyle();
}

void Plot::set_parts(Parts parts, bool reveal) {
  parts_ = std::move(parts);
  const QCPRange view = plot_->xAxis->range();
  std::optional<double> first;
  bool is_seen = false;
  const auto note = [&](ChartItem item, double left, double right) {
    if (item >= parts_.size() || parts_[item] <= 0) return;
    is_seen = is_seen || (right >= view.lower && left <= view.upper);
    if (first) return;
    first = left;
    if (reveal) current_ = item;
  };
  for (const Box& box : figure_.boxes) note(box.item, box.left, box.right);
  for (const Dot& dot : figure_.dots) note(dot.item, dot.x, dot.x);
  if (reveal && first && !is_seen) plot_->xAxis->moveRange(*first - view.center());
  if (isVisible()) plot_->replot(QCustomPlot::rpQueuedReplot);
}

void Plot::set_outdated(bool outdated) {
  if (std::exchange(outdated_, outdated) != outdated) plot_->replot(QCustomPlot::rpQueuedReplot);
}

bool Plot::is_pickable() const { return isSignalConnected(QMetaMethod::fromSignal(&Plot::picked)); }

void Plot::restyle() {
  const Theme& colours = theme();
  const bool is_empty = figure_.boxes.empty() && figure_.dots.empty();
  plot_->setBackground(colours.surface);
  for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) {
    axis->setVisible(!is_empty);
    axis->setTickLabelFont(text_font(kChartFontPixels));
    axis->setLabelFont(text_font(kChartFontPixels));
    axis->setTickLabelColor(colours.muted);
    axis->setLabelColor(colours.muted);
    axis->setTickLabelPadding(3);
    axis->setLabelPadding(axis == plot_->xAxis ? 0 : 4);
    axis->setPadding(axis == plot_->xAxis ? 2 : 6);
    axis->setTickPen(Qt::NoPen);
    axis->setSubTicks(false);
    axis->grid()->setZeroLinePen(Qt::NoPen);
    axis->grid()->setPen(QPen(colours.tint(colours.border, 0.55)));
  }
  plot_->xAxis->setBasePen(QPen(colours.wire));
  plot_->yAxis->setBasePen(Qt::NoPen);
  plot_->xAxis->grid()->setVisible(figure_.has_lanes || figure_.x.is_logarithmic);
  plot_->yAxis->grid()->setVisible(!figure_.has_lanes);
  plot_->axisRect()->setMinimumMargins({0, figure_.keys.empty() ? 6 : kLegendHeight + 3, 18, 4});
  plot_->clearPlottables();
  for (const Line& line : figure_.lines) {
    auto* curve = new QCPCurve(plot_->xAxis, plot_->yAxis);
    for (size_t index = 0; index < line.x.size(); ++index) curve->addData(line.x[index], line.y[index]);
    const QColor colour = line.hue == Hue::Grey ? colours.muted : colours.colour(line.hue);
    curve->setPen(QPen(colour, 1.3, line.is_dashed ? Qt::DashLine : Qt::SolidLine));
  }
  plot_->replot(QCustomPlot::rpQueuedReplot);
}

void Plot::keep_in_bounds() {
  const QCPRange view = plot_->xAxis->range();
  const double least = (figure_.x.high - figure_.x.low) * kDeepestZoom;
  const double half = std::max(view.size(), least) / 2;
  const QSignalBlocker blocker(plot_->xAxis);
  plot_->xAxis->setRange(
      QCPRange(view.center() - half, view.center() + half).bounded(figure_.x.low, figure_.x.high));
}

void Plot::set_ticks() {
  const int width = std::max(plot_->width() - kAxisRoom, kRoomForXTick);
  Axis x = in_view(*plot_->xAxis, figure_.x);
  x.names = figure_.x.names;
  set_texts(*plot_->xAxis, x.names.empty() ? plain_ticks(x, width / kRoomForXTick) : name_ticks(x, width));
  const int most = figure_.y.names.empty() ? std::max((plot_->height() - 30) / kRoomForYTick, 3)
                                           : std::ssize(figure_.y.names);
  set_texts(*plot_->yAxis, plain_ticks(figure_.y, most));
}

void Plot::step(int direction) {
  const std::vector<std::pair<double, ChartItem>> places = places_of(figure_);
  if (places.empty() || !is_pickable()) return;
  const auto here =
      std::ranges::find_if(places, [this](const auto& place) { return place.second == current_; });
  const ptrdiff_t next = here == places.end() ? 0 : here - places.begin() + direction;
  const auto [place, item] = places[std::clamp<ptrdiff_t>(next, 0, std::ssize(places) - 1)];
  if (!plot_->xAxis->range().contains(place)) plot_->xAxis->moveRange(place - plot_->xAxis->range().center());
  current_ = item;
  emit picked(item);
}

void Plot::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  if ((event->modifiers() & ~Qt::KeypadModifier) != Qt::NoModifier) return QWidget::keyPressEvent(event);
  if (key == Qt::Key_Left || key == Qt::Key_Right) {
    step(key == Qt::Key_Left ? -1 : 1);
  } else if ((key == Qt::Key_Return || key == Qt::Key_Enter) && current_) {
    emit opened(*current_);
  } else if (key == Qt::Key_Backspace) {
    emit closed();
  } else if ((key == Qt::Key_Up || key == Qt::Key_Down) && figure_.zooms) {
    const double centre =
        current_ ? plot_->xAxis->pixelToCoord(centre_of(*current_).x()) : plot_->xAxis->range().center();
    plot_->xAxis->scaleRange(key == Qt::Key_Up ? 0.5 : 2, centre);
  } else if (key == Qt::Key_Home) {
    plot_->xAxis->setRange(figure_.x.low, figure_.x.high);
  } else {
    return QWidget::keyPressEvent(event);
  }
  plot_->replot(QCustomPlot::rpQueuedReplot);
}

/// A click picks on release, since a press may begin a drag.
bool Plot::handle_mouse(const QMouseEvent& event) {
  const auto item_here = [&] { return item_at(event.position(), figure_, projection()); };
  if (event.type() == QEvent::MouseMove) {
    if (event.buttons() == Qt::NoButton)
      plot_->setCursor(is_pickable() && item_here() ? Qt::PointingHandCursor : Qt::ArrowCursor);
    return false;
  }
  if (event.button() != Qt::LeftButton) return false;
  const std::optional<QPointF> start = std::exchange(pressed_at_, std::nullopt);
  if (event.type() == QEvent::MouseButtonPress) {
    pressed_at_ = event.position();
    return false;
  }
  const std::optional<ChartItem> item = item_here();
  if (event.type() == QEvent::MouseButtonDblClick) {
    if (item) emit opened(*item);
    return true;
  }
  if (item && start && (*start - event.position()).manhattanLength() < kDragDistance) {
    current_ = item;
    emit picked(*item);
  }
  return false;
}

bool Plot::eventFilter(QObject* /*watched*/, QEvent* event) {
  switch (event->type()) {
    case QEvent::PaletteChange:
    case QEvent::Show:
      restyle();
      return false;
    case QEvent::ToolTip: {
      const auto* help = static_cast<QHelpEvent*>(event);
      const std::optional<ChartItem> item =
          figure_.tooltip ? item_at(help->pos(), figure_, projection()) : std::nullopt;
      QToolTip::showText(help->globalPos(), item ? plain_tooltip(to_qt(figure_.tooltip(*item))) : QString(),
                         this);
      return true;
    }
    case QEvent::MouseMove:
    case QEvent::MouseButtonPress:
    case QEvent::MouseButtonRelease:
    case QEvent::MouseButtonDblClick:
      return handle_mouse(*static_cast<QMouseEvent*>(event));
    default:
      return false;
  }
}

LinkedPlot::LinkedPlot(SharedSelection& selection, const char* name) : selection_(selection) {
  setObjectName(name);
  connect(this, &Plot::picked, this, &LinkedPlot::pick);
  connect(&selection, &SharedSelection::changed, this, &LinkedPlot::follow_selection);
}

void LinkedPlot::set_chart(Figure figure, Items items) {
  set_figure(std::move(figure));
  items_ = std::move(items);
  follow_selection(nullptr);
}

void LinkedPlot::pick(ChartItem item) {
  Selection chosen = items_.selection ? items_.selection(item) : Selection{};
  if (!chosen.empty()) selection_.select(std::move(chosen), this);
}

void LinkedPlot::follow_selection(const QObject* picker) {
  if (isVisible() && items_.parts)
    set_parts(items_.parts(selection_.current(), selection_.coverage()), picker != this);
}

}  // namespace spanlight::ui
