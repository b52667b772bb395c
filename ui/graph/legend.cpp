#include "ui/graph/legend.h"

#include <QPainter>
#include <algorithm>
#include <set>

#include "ui/logic/graph/defaults.h"
#include "ui/logic/graph/views.h"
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

}  // namespace

Legend::Legend(const Picture& picture) : colours_(&picture.colours) {
  add_colours(picture);
  add_symbols(picture.scene);
}

void Legend::add_colours(const Picture& picture) {
  if (picture.marks.by_error()) {
    // From best to worst, rather than by name.
    for (const Grade grade :
         {Grade::Matches, Grade::NearTolerance, Grade::Diverges, Grade::NotFinite, Grade::NotComparable}) {
      const Category category = category_of(grade);
      if (picture.marks.legend.contains(category.name))
        entries_.push_back({to_qt(category.name), {colours_->colour(category.hue)}});
    }
    entries_.push_back(
        {picture.errors_outdated ? "not checked (all outdated)" : "not checked", {colours_->border}});
  } else if (const Overlay* overlay = picture.marks.overlay.get()) {
    for (const Category& category : overlay->categories) {
      if (picture.marks.legend.contains(category.name))
        entries_.push_back({to_qt(category.name), {colours_->colour(category.hue)}});
    }
    entries_.push_back(
        {to_qt(overlay->unmarked) + (picture.errors_outdated ? " (all outdated)" : ""), {colours_->border}});
  } else {
    for (const auto& [name, hue] : picture.marks.legend)
      entries_.push_back({to_qt(name), {colours_->colour(hue)}});
  }
  for (const auto& [what, slowest] :
       {std::pair{"ops", picture.slowest.op}, {"layers", picture.slowest.box}}) {
    if (!picture.marks.by_time() || slowest <= 0) continue;
    const char* remark = picture.times_outdated ? " (outdated)" : "";
    Entry scale{QString(what) + " up to " + to_qt(time_text(slowest)) +
                (picture.marks.by_torch_time() ? " in PyTorch" : remark)};
    for (int step = 0; step < kScaleSteps; ++step)
      scale.swatch.push_back(colours_->heat(step / (kScaleSteps - 1.0)));
    entries_.push_back(std::move(scale));
  }
  if (picture.marks.by_torch_time())
    entries_.push_back({.text = "PyTorch's time is in the badges", .symbol = Symbol::None});
}

void Legend::add_symbols(const Scene& scene) {
  const BoxTree& tree = *scene.tree;
  bool has_dashes = false;
  std::set<ViewKind> views;
  for (const PlacedItem& placed : scene.items) {
    const Item& item = tree[placed.id];
    if (placed.is_open ? item.is_fused : !placed.is_listed && tree.is_fused_elsewhere(placed.id))
      has_dashes = true;
    if (item.kind() != ItemKind::Views) continue;
    for (const ItemId view : item.children) views.insert(*view_kind(tree.stage(), *tree[view].entry));
  }
  if (has_dashes) entries_.push_back({.text = "fused kernel", .symbol = Symbol::DashedOutline});
  for (const ViewKind kind : views) {
    entries_.push_back({.text = to_qt(std::string(view_name(kind))),
                        .symbol = Symbol::Letter,
                        .letter = to_qt(std::string(view_letter(kind)))});
  }
  if (std::ranges::any_of(scene.annexes, [](const Annex& annex) { return annex.kind != Annex::Kind::Label; }))
    entries_.push_back({.text = "joined by name", .symbol = Symbol::Tag});
  if (const std::string unusual = Defaults(tree).unusual_text(); !unusual.empty())
    entries_.push_back({.text = to_qt(unusual + " unless marked"), .symbol = Symbol::None});
}

double Legend::symbol_width(const Entry& entry) {
  if (entry.symbol == Symbol::None) return -kSwatchGap;
  if (entry.symbol != Symbol::Colours) return 16;
  return entry.swatch.size() == 1 ? kSwatch : 5.0 * static_cast<double>(entry.swatch.size());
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
    const double length = symbol_width(entry) + kSwatchGap + metrics.horizontalAdvance(entry.text);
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
  painter.fillRect(strip, colours_->surface);
  painter.fillRect(QRectF(strip.topLeft(), QSizeF(strip.width(), 1)), colours_->border);
  painter.setFont(text_font(11));
  const std::vector<QPointF> corners = positions(strip.width());
  painter.translate(strip.topLeft());
  for (size_t index = 0; index < entries_.size(); ++index) {
    const QRectF frame(corners[index], QSizeF(symbol_width(entries_[index]), kSwatch));
    paint_symbol(painter, entries_[index], frame);
    painter.setPen(colours_->muted);
    painter.drawText(frame.topRight() + QPointF(kSwatchGap, kSwatch - 1), entries_[index].text);
  }
  painter.translate(-strip.topLeft());
}

void Legend::paint_symbol(QPainter& painter, const Entry& entry, const QRectF& frame) const {
  painter.setPen(Qt::NoPen);
  if (entry.symbol == Symbol::Tag) {
    painter.setBrush(mix(colours_->canvas, colours_->wire, 0.45));
    painter.drawPolygon(tag_shape(frame));
  } else if (entry.symbol == Symbol::DashedOutline || entry.symbol == Symbol::Letter) {
    const bool is_letter = entry.symbol == Symbol::Letter;
    painter.setPen(QPen(colours_->wire, 1, is_letter ? Qt::SolidLine : Qt::DashLine));
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(is_letter ? frame.adjusted(0, -2, 0, 2) : frame, is_letter ? 7 : 2.5,
                            is_letter ? 7 : 2.5);
    painter.setPen(colours_->muted);
    const double left =
        frame.center().x() - (QFontMetricsF(painter.font()).horizontalAdvance(entry.letter) / 2);
    if (is_letter) painter.drawText(QPointF(left, frame.bottom() - 1), entry.letter);
  } else if (entry.swatch.size() == 1) {
    painter.setBrush(entry.swatch.front());
    painter.drawRoundedRect(frame, 2.5, 2.5);
  } else if (!entry.swatch.empty()) {
    QRectF step(frame.topLeft(), QSizeF(frame.width() / static_cast<double>(entry.swatch.size()), kSwatch));
    for (const QColor& colour : entry.swatch) {
      painter.fillRect(step, colour);
      step.translate(step.width(), 0);
    }
  }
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
