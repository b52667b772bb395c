#include "ui/charts/bar_chart.h"

#include <qcustomplot.h>

#include <QToolTip>
#include <QVBoxLayout>

#include "ui/state/wording.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr int kLabelPixels = 11;
constexpr double kAxisRoom = 56;
constexpr double kRoomForValue = 46;
constexpr double kRoomForSlantedName = 16;
constexpr int kLongestSlantedName = 84;
/// With few bars the rest of the chart stays empty, so that they do not turn into slabs.
constexpr double kFewestSlots = 5;

}  // namespace

BarChart::BarChart(Pick on_click, Pick on_double_click)
    : plot_(new QCustomPlot),
      selected_(new QCPBars(plot_->xAxis, plot_->yAxis)),
      rest_(new QCPBars(plot_->xAxis, plot_->yAxis)),
      on_click_(std::move(on_click)),
      on_double_click_(std::move(on_double_click)) {
  rest_->moveAbove(selected_);
  for (QCPBars* bars : {selected_, rest_}) {
    bars->setPen(Qt::NoPen);
    bars->setWidth(0.68);
    bars->setStackingGap(0);
  }
  plot_->setPlottingHint(QCP::phCacheLabels, false);
  plot_->setCursor(Qt::PointingHandCursor);
  plot_->installEventFilter(this);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->addWidget(plot_);
}

QWidget* BarChart::surface() const { return plot_; }

QPoint BarChart::centre_of(size_t bar) const {
  return rest_->coordsToPixels(static_cast<double>(bar), bars_.at(bar).milliseconds / 2).toPoint();
}

void BarChart::set_bars(std::vector<Bar> bars, bool outdated) {
  bars_ = std::move(bars);
  outdated_ = outdated;
  redraw();
}

void BarChart::redraw() {
  selected_->data()->clear();
  rest_->data()->clear();
  double tallest = 1e-6;
  for (size_t index = 0; index < bars_.size(); ++index) {
    const Bar& bar = bars_[index];
    selected_->addData(static_cast<double>(index), bar.selected);
    rest_->addData(static_cast<double>(index), bar.milliseconds - bar.selected);
    tallest = std::max(tallest, bar.milliseconds);
  }
  selected_->setBrush(theme().accent);
  rest_->setBrush(outdated_ ? theme().border : theme().heat(theme().is_dark ? 0.6 : 0.42));
  plot_->xAxis->setRange(-0.6, std::max(static_cast<double>(bars_.size()), kFewestSlots) - 0.4);
  plot_->yAxis->setRange(0, tallest * 1.18);
  style_axes();
  label_bars();
  plot_->replot(QCustomPlot::rpQueuedRefresh);
}

void BarChart::style_axes() {
  const Theme& colours = theme();
  plot_->setBackground(colours.surface);
  for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) {
    axis->setTickLabelFont(text_font(kLabelPixels));
    axis->setTickLabelColor(colours.muted);
    axis->setTickPen(Qt::NoPen);
    axis->setSubTicks(false);
    axis->grid()->setZeroLinePen(Qt::NoPen);
  }
  plot_->xAxis->setBasePen(QPen(colours.wire));
  plot_->xAxis->grid()->setVisible(false);
  plot_->yAxis->setBasePen(Qt::NoPen);
  plot_->yAxis->grid()->setPen(QPen(colours.tint(colours.border, 0.55)));
  plot_->yAxis->ticker()->setTickCount(3);
  plot_->yAxis->setLabel("ms");
  plot_->yAxis->setLabelFont(text_font(kLabelPixels));
  plot_->yAxis->setLabelColor(colours.muted);
  plot_->axisRect()->setMinimumMargins({0, 4, 10, 4});
}

/// Names lie flat where they fit and slant where they do not. Where even that is too tight, some are left
/// out.
void BarChart::label_bars() {
  const QFontMetrics metrics(text_font(kLabelPixels));
  const double room = std::max(1.0, (plot_->width() - kAxisRoom) / plot_->xAxis->range().size());
  const bool slants = std::ranges::any_of(
      bars_, [&](const Bar& bar) { return metrics.horizontalAdvance(bar.name) + 6 > room; });
  const auto stride = static_cast<size_t>(std::ceil(kRoomForSlantedName / room));
  const auto names = QSharedPointer<QCPAxisTickerText>::create();
  plot_->clearItems();
  for (size_t index = 0; index < bars_.size(); index += stride) {
    const Bar& bar = bars_[index];
    names->addTick(static_cast<double>(index),
                   slants ? metrics.elidedText(bar.name, Qt::ElideLeft, kLongestSlantedName) : bar.name);
    if (room < kRoomForValue) continue;
    auto* value = new QCPItemText(plot_);
    value->setText(to_qt(time_text(bar.milliseconds)));
    value->setFont(text_font(kLabelPixels));
    value->setColor(theme().text);
    value->setPadding({0, 0, 0, 2});
    value->setPositionAlignment(Qt::AlignHCenter | Qt::AlignBottom);
    value->position->setCoords(static_cast<double>(index), bar.milliseconds);
  }
  plot_->xAxis->setTicker(names);
  plot_->xAxis->setTickLabelRotation(slants ? -28 : 0);
}

std::optional<size_t> BarChart::bar_at(QPointF position) const {
  const qint64 nearest = qRound64(plot_->xAxis->pixelToCoord(position.x()));
  return nearest >= 0 && nearest < std::ssize(bars_) ? std::optional<size_t>(nearest) : std::nullopt;
}

bool BarChart::eventFilter(QObject* /*watched*/, QEvent* event) {
  const QEvent::Type type = event->type();
  if (type == QEvent::Resize || type == QEvent::PaletteChange) redraw();
  if (type == QEvent::ToolTip) {
    const auto* help = static_cast<QHelpEvent*>(event);
    const std::optional<size_t> bar = bar_at(help->pos());
    QToolTip::showText(help->globalPos(), bar ? plain_tooltip(bars_[*bar].tooltip) : QString(), this);
    return true;
  }
  if (type != QEvent::MouseButtonPress && type != QEvent::MouseButtonDblClick) return false;
  if (const std::optional<size_t> bar = bar_at(static_cast<QMouseEvent*>(event)->position())) {
    (type == QEvent::MouseButtonPress ? on_click_ : on_double_click_)(*bar);
  }
  return true;
}

}  // namespace spanlight::ui
