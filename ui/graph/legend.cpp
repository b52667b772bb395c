#include "ui/graph/legend.h"

#include <QPainter>
#include <algorithm>

#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr double kInset = 10;
constexpr double kTop = 7;
constexpr double kLine = 17;
constexpr double kSwatch = 10;
constexpr double kSwatchGap = 5;
constexpr double kEntryGap = 14;
constexpr int kScaleSteps = 8;

double swatch_width(const std::vector<QColor>& swatch) {
  if (swatch.empty()) return 16;
  return swatch.size() == 1 ? kSwatch : 5.0 * static_cast<double>(swatch.size());
}

}  // namespace

Legend::Legend(const Picture& picture) {
  if (picture.marks.by_error()) {
    // From best to worst, rather than by name.
    for (const Grade grade :
         {Grade::Matches, Grade::NearTolerance, Grade::Diverges, Grade::NotFinite, Grade::NotComparable}) {
      const Category category = category_of(grade);
      if (picture.marks.legend.contains(category.name))
        entries_.push_back({to_qt(category.name), {theme().colour(category.hue)}});
    }
    entries_.push_back(
        {picture.errors_outdated ? "not checked (all outdated)" : "not checked", {theme().border}});
  } else {
    for (const auto& [name, hue] : picture.marks.legend)
      entries_.push_back({to_qt(name), {theme().colour(hue)}});
  }
  for (const auto& [what, slowest] :
       {std::pair{"ops", picture.slowest.op}, {"layers", picture.slowest.box}}) {
    if (!picture.marks.by_time() || slowest <= 0) continue;
    Entry scale{QString(what) + " up to " + to_qt(time_text(slowest)) +
                (picture.times_outdated ? " (outdated)" : "")};
    for (int step = 0; step < kScaleSteps; ++step)
      scale.swatch.push_back(theme().heat(step / (kScaleSteps - 1.0)));
    entries_.push_back(std::move(scale));
  }
  const auto is_kernel = [&](const PlacedItem& item) {
    return item.is_open && (*picture.scene.tree)[item.id].kind() == ItemKind::Kernel;
  };
  if (std::ranges::any_of(picture.scene.items, is_kernel)) entries_.push_back({"fused kernel", {}});
}

QStringList Legend::texts() const {
  QStringList texts;
  for (const Entry& entry : entries_) texts << entry.text;
  return texts;
}

std::vector<QPointF> Legend::positions(double width) const {
  const QFontMetricsF metrics(text_font(11));
  std::vector<QPointF> corners;
  QPointF at(kInset, kTop);
  for (const Entry& entry : entries_) {
    const double length = swatch_width(entry.swatch) + kSwatchGap + metrics.horizontalAdvance(entry.text);
    if (at.x() > kInset && at.x() + length > width - kInset) at = {kInset, at.y() + kLine};
    corners.push_back(at);
    at.rx() += std::ceil(length) + kEntryGap;
  }
  return corners;
}

int Legend::height_for(double width) const {
  return qRound((entries_.empty() ? kTop : positions(width).back().y()) + kSwatch + kTop);
}

void Legend::paint(QPainter& painter, const QRectF& strip) const {
  painter.fillRect(strip, theme().surface);
  painter.fillRect(QRectF(strip.topLeft(), QSizeF(strip.width(), 1)), theme().border);
  painter.setFont(text_font(11));
  const std::vector<QPointF> corners = positions(strip.width());
  painter.translate(strip.topLeft());
  for (size_t index = 0; index < entries_.size(); ++index) {
    const std::vector<QColor>& swatch = entries_[index].swatch;
    const QRectF frame(corners[index], QSizeF(swatch_width(swatch), kSwatch));
    if (swatch.size() > 1) {
      QRectF step(frame.topLeft(), QSizeF(frame.width() / static_cast<double>(swatch.size()), kSwatch));
      for (const QColor& colour : swatch) {
        painter.fillRect(step, colour);
        step.translate(step.width(), 0);
      }
    } else {
      painter.setPen(swatch.empty() ? QPen(theme().wire, 1, Qt::DashLine) : QPen(Qt::NoPen));
      painter.setBrush(swatch.empty() ? QBrush() : QBrush(swatch.front()));
      painter.drawRoundedRect(frame, 2.5, 2.5);
    }
    painter.setPen(theme().muted);
    painter.drawText(frame.topRight() + QPointF(kSwatchGap, kSwatch - 1), entries_[index].text);
  }
  painter.translate(-strip.topLeft());
}

void LegendBar::set_legend(Legend legend) {
  legend_ = std::move(legend);
  setAccessibleDescription(legend_.texts().join(", "));
  update();
}

void LegendBar::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  legend_.paint(painter, rect());
}

}  // namespace spanlight::ui
