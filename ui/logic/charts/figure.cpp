#include "ui/logic/charts/figure.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

struct Scale {
  double size = 1;
  const char* suffix = "";
};

/// From the smallest.
std::span<const Scale> scales_of(Unit unit) {
  static constexpr auto kTimes =
      std::to_array<Scale>({{1e-6, " ns"}, {1e-3, " µs"}, {1, " ms"}, {1e3, " s"}});
  static constexpr auto kBytes = std::to_array<Scale>({{1, " B"}, {1e3, " kB"}, {1e6, " MB"}, {1e9, " GB"}});
  static constexpr auto kLarge =
      std::to_array<Scale>({{1, ""}, {1e3, " k"}, {1e6, " M"}, {1e9, " G"}, {1e12, " T"}});
  if (unit == Unit::Time) return kTimes;
  if (unit == Unit::Bytes) return kBytes;
  return std::span(kLarge).first(unit == Unit::Number ? 1 : kLarge.size());
}

Scale scale_for(double magnitude, Unit unit) {
  Scale chosen = scales_of(unit).front();
  for (const Scale& scale : scales_of(unit)) {
    if (magnitude >= scale.size * (1 - 1e-9)) chosen = scale;
  }
  return chosen;
}

/// The least of 1, 2, 5, 10, 20... and their fractions that is at least `least`.
double round_step(double least) {
  const double decade = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= least * (1 - 1e-9)) return factor * decade;
  }
  return 10 * decade;
}

std::vector<Tick> named_ticks(const Axis& axis, int most) {
  const auto first = static_cast<int64_t>(std::ceil(std::max(axis.low, 0.0)));
  const auto last = std::min(static_cast<int64_t>(std::floor(axis.high)), std::ssize(axis.names) - 1);
  const int64_t stride = std::max<int64_t>((last - first + most) / most, 1);
  std::vector<Tick> ticks;
  for (int64_t index = (first + stride - 1) / stride * stride; index <= last; index += stride)
    ticks.push_back({static_cast<double>(index), axis.names[index]});
  return ticks;
}

std::vector<Tick> decade_ticks(const Axis& axis, int most) {
  const int first = static_cast<int>(std::ceil(std::log10(axis.low) - 1e-9));
  const int last = static_cast<int>(std::floor(std::log10(axis.high) + 1e-9));
  const int stride = std::max((last - first + most) / most, 1);
  std::vector<Tick> ticks;
  for (int power = first + ((last - first) % stride); power <= last; power += stride) {
    const double value = std::pow(10, power);
    const Scale scale = scale_for(value, axis.unit);
    const bool is_tiny = axis.unit == Unit::Number && first < -3 && power < 0;
    ticks.push_back({value, is_tiny ? cat("1e", power) : number_text(value / scale.size, 5) + scale.suffix});
  }
  return ticks;
}

std::vector<Tick> even_ticks(const Axis& axis, int most) {
  double step = round_step((axis.high / most) - (axis.low / most));
  if (axis.unit == Unit::Count || axis.unit == Unit::Bytes) step = std::max(step, 1.0);
  const double first = std::ceil((axis.low / step) - 1e-9);
  const double last = std::floor((axis.high / step) + 1e-9);
  const double largest = std::max(std::abs(first), std::abs(last));
  const Scale scale = scale_for(largest * step, axis.unit);
  // Enough digits to tell neighbours apart, however far the view is zoomed.
  const int digits = std::max(static_cast<int>(std::log10(largest + 1)) + 2, 5);
  std::vector<Tick> ticks;
  for (int index = 0; index <= std::min<double>(last - first, most); ++index) {
    const double value = (first + index) * step;
    ticks.push_back({value, value == 0 ? "0" : number_text(value / scale.size, digits) + scale.suffix});
  }
  return ticks;
}

}  // namespace

void Figure::add_key(Key key) {
  if (std::ranges::find(keys, key.name, &Key::name) == keys.end()) keys.push_back(std::move(key));
}

std::vector<Tick> ticks_of(const Axis& axis, int most) {
  if (!(axis.low < axis.high) || !std::isfinite(axis.low) || !std::isfinite(axis.high)) return {};
  most = std::max(most, 1);
  if (!axis.names.empty()) return named_ticks(axis, most);
  return axis.is_logarithmic ? decade_ticks(axis, most) : even_ticks(axis, most);
}

Axis logarithmic_axis(double least, double most, Unit unit) {
  // Each end lies at least half a decade from the middle, so there is always a tick.
  const double margin = std::max(std::pow(most / least, 0.08), std::sqrt(10 * least / most));
  return {least / margin, most * margin, unit, true};
}

Figure histogram_figure(const std::vector<int64_t>& counts, double low, double high,
                        const std::function<std::string(double)>& spell, const std::string& noun) {
  constexpr double kRoomAbove = 1.2;
  if (counts.empty()) return {};
  const auto edge = [low, high, bins = static_cast<double>(counts.size())](size_t bin) {
    return std::lerp(low, high, static_cast<double>(bin) / bins);
  };
  // Equal values get a bar about them.
  const double widening = low < high ? 0 : (low == 0 ? 1 : std::abs(low)) / 100;
  const double margin = low < high ? (high / 40) - (low / 40) : 10 * widening;
  Figure figure{
      .x = {low - margin, high + margin},
      .y = {0, std::max(static_cast<double>(std::ranges::max(counts)), 1.0) * kRoomAbove, Unit::Count}};
  figure.y.title = noun + 's';
  for (ChartItem bin = 0; bin < counts.size(); ++bin) {
    if (counts[bin] > 0) {
      figure.boxes.push_back({bin, edge(bin) - widening, edge(bin + 1) + widening, 0,
                              static_cast<double>(counts[bin]), Hue::Blue});
    }
  }
  figure.tooltip = [=](ChartItem bin) {
    return cat(plural(counts[bin], noun), " from ", spell(edge(bin)), " to ", spell(edge(bin + 1)));
  };
  return figure;
}

}  // namespace spanlight::ui
