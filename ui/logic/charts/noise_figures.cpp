#include "ui/logic/charts/noise_figures.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/protocol/accuracy_text.h"
#include "core/support/text.h"
#include "ui/logic/noise_grades.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

enum class NoiseColumn : uint8_t { Layer, Own, Accumulated, Largest, Stored, NotFinite };

bool is_measured(double decibels) { return std::abs(decibels) < kMostDecibels; }

/// Whether the dtype's range is one that a model may well reach.
bool has_narrow_range(const LayerAccuracy& layer) {
  return layer.type.dtype == DType::Float16 || !is_float(layer.type.dtype);
}

/// Large numbers are shorter as `200 k`.
Unit unit_for(double largest) { return largest >= 1e4 && largest < 1e15 ? Unit::Count : Unit::Number; }

std::string not_finite_text(const LayerAccuracy& layer) {
  std::vector<std::string> counts;
  if (layer.infinite > 0) counts.push_back(count_text(layer.infinite) + " inf");
  if (layer.nans > 0) counts.push_back(count_text(layer.nans) + " NaN");
  return join(counts, ", ");
}

TableCell decibel_cell(std::optional<double> decibels) {
  if (!decibels) return {.number = 2 * kMostDecibels};
  return {.text = decibels_text(*decibels), .number = decibels, .mark = noise_category(*decibels).hue};
}

TableCell noise_cell(const LayerAccuracy& layer, NoiseColumn column) {
  const double used = layer.reference_max_abs / layer.dtype_max;
  switch (column) {
    case NoiseColumn::Own:
      return decibel_cell(layer.own_sqnr_db);
    case NoiseColumn::Accumulated:
      return decibel_cell(layer.sqnr_db);
    case NoiseColumn::Largest:
      return {magnitude_text(layer.max_abs), layer.max_abs};
    case NoiseColumn::Stored:
      if (!has_narrow_range(layer)) return {to_string(layer.type.dtype), 0};
      return {cat(layer.type.dtype, " · ", share_text(used, 1)), used, std::min(used, 1.0)};
    default:
      return {not_finite_text(layer), static_cast<double>(layer.infinite + layer.nans)};
  }
}

std::string noise_tooltip(const LayerAccuracy& layer, const Origins& origins, SpanNaming naming) {
  return cat(origins.name(layer.spans.front(), naming), '\n', layer.kernel, " · ", shape_text(layer.type),
             '\n', layer_accuracy_text(layer));
}

/// The least and the greatest ratio that is neither exact nor lost.
std::pair<double, double> measured_range(const AccuracyReport& report) {
  std::vector<double> ratios;
  for (const LayerAccuracy& layer : report.layers) {
    for (const double decibels : {layer.sqnr_db, layer.own_sqnr_db.value_or(kMostDecibels)}) {
      if (is_measured(decibels)) ratios.push_back(decibels);
    }
  }
  if (ratios.empty()) return {20, 80};
  return {std::ranges::min(ratios), std::ranges::max(ratios)};
}

}  // namespace

std::string layer_accuracy_text(const LayerAccuracy& layer) {
  const std::string ratios =
      layer.sqnr_db > -kMostDecibels && layer.own_sqnr_db
          ? cat("own ", decibels_text(*layer.own_sqnr_db), ", accumulated ", decibels_text(layer.sqnr_db))
      : layer.own_sqnr_db == -kMostDecibels ? "it loses numbers that the reference has"
                                            : "it gets infinities or NaNs";
  std::string text =
      cat(ratios, ". It computes in ", layer.precision, " and reaches ", magnitude_text(layer.max_abs),
          ", the reference ", magnitude_text(layer.reference_max_abs));
  if (has_narrow_range(layer))
    text += cat("; its ", torch_name(layer.type.dtype), " ends at ", magnitude_text(layer.dtype_max));
  return layer.infinite + layer.nans > 0 ? cat(text, ". It holds ", not_finite_text(layer), '.') : text + '.';
}

Figure noise_figure(const AccuracyReport& report, const Origins& origins, SpanNaming naming) {
  const auto count = static_cast<ChartItem>(report.layers.size());
  const auto [least, most] = measured_range(report);
  // What is exact or lost lies on a line of its own, beyond all that was measured.
  const double gap = std::max((most - least) / 7, 3.0);
  const double floor = least - gap;
  const double ceiling = most + gap;
  const double margin = std::max(0.7, count * 0.015);
  Figure figure{.x = {1 - margin, count + margin, Unit::Count, false, "layers in running order"},
                .y = {floor - (gap / 2), ceiling + gap, Unit::Number, false, "signal to noise, dB"},
                .keys = {{"own: dots", Hue::Blue}, {"accumulated: line", Hue::Grey}},
                .keeps_colours = true,
                .zooms = true};
  if (count == 0) return figure;
  Line accumulated{.is_dashed = false};
  for (ChartItem item = 0; item < count; ++item) {
    const LayerAccuracy& layer = report.layers[item];
    // What is still exact beside the noise, such as a mask, would only make the line jump.
    if (layer.sqnr_db < kMostDecibels || accumulated.y.empty() || accumulated.y.back() == ceiling) {
      accumulated.x.push_back(item + 1);
      accumulated.y.push_back(std::clamp(layer.sqnr_db, floor, ceiling));
    }
    const double own = layer.own_sqnr_db.value_or(-kMostDecibels);
    figure.dots.push_back({item, item + 1.0, std::clamp(own, floor, ceiling),
                           layer.own_sqnr_db ? noise_category(own).hue : Hue::Grey,
                           report.worst_layer == item ? 4.6 : 3});
  }
  const auto add_edge = [&](double level, const char* label) {
    if (std::ranges::count(accumulated.y, level) + std::ranges::count(figure.dots, level, &Dot::y) > 0)
      figure.lines.push_back({{figure.x.low, figure.x.high}, {level, level}, Hue::Sky, true, label});
  };
  add_edge(ceiling, "exact");
  add_edge(floor, "infinity or NaN");
  figure.lines.push_back(std::move(accumulated));
  figure.tooltip = [&report, &origins, naming](ChartItem item) {
    return noise_tooltip(report.layers[item], origins, naming);
  };
  return figure;
}

Listing noise_listing(const AccuracyReport& report, const Origins& origins, SpanNaming naming) {
  std::vector<ChartItem> rows(report.layers.size());
  std::iota(rows.begin(), rows.end(), 0);
  const auto cell = [&report, &origins, naming](ChartItem item, int index) -> TableCell {
    const LayerAccuracy& layer = report.layers[item];
    const auto column = static_cast<NoiseColumn>(index);
    if (column == NoiseColumn::Layer) return {origins.name(layer.spans.front(), naming), item};
    return noise_cell(layer, column);
  };
  return {{{"Layer", 0, false, true},
           {"Own", 80},
           {"Accumulated", 92},
           {"Largest", 66, true},
           {"Range used", 96},
           {"Not finite", 84}},
          std::move(rows),
          cell,
          [&report, &origins, naming](ChartItem item) {
            return noise_tooltip(report.layers[item], origins, naming);
          },
          layer_items(report)};
}

std::optional<size_t> worst_selected(const AccuracyReport& report, const Parts& parts) {
  const auto own = [&](size_t layer) {
    return report.worst_layer == layer ? -INFINITY : report.layers[layer].own_sqnr_db.value_or(INFINITY);
  };
  std::optional<size_t> worst;
  for (size_t layer = 0; layer < parts.size(); ++layer) {
    if (parts[layer] > 0 && (!worst || own(layer) < own(*worst))) worst = layer;
  }
  return worst;
}

Figure distribution_figure(const Distribution& distribution) {
  constexpr double kBelowOne = 0.5;
  Figure figure = histogram_figure(distribution.reference_counts, distribution.low, distribution.high,
                                   magnitude_text, "");
  if (figure.boxes.empty()) return figure;
  for (Box& box : figure.boxes) box = {box.item, box.left, box.right, kBelowOne, box.top, Hue::Orange, true};
  const auto edge = [low = distribution.low, high = distribution.high,
                     bins = std::ssize(distribution.counts)](double place) {
    return std::lerp(low, high, place / bins);
  };
  Line& outline = figure.lines.emplace_back(Line{{edge(0)}, {kBelowOne}, Hue::Blue, false});
  for (ChartItem bin = 0; bin < distribution.counts.size(); ++bin) {
    outline.x.insert(outline.x.end(), {edge(bin), edge(bin + 1)});
    outline.y.insert(outline.y.end(), 2, std::max<double>(distribution.counts[bin], kBelowOne));
  }
  outline.x.push_back(distribution.high);
  outline.y.push_back(kBelowOne);
  figure.y = {kBelowOne, 2 * std::max({figure.y.high, std::ranges::max(outline.y), 5.0}), Unit::Count, true,
              "elements"};
  figure.x.title = "value";
  figure.x.unit = unit_for(std::max(-distribution.low, distribution.high));
  figure.keys = {{"model", Hue::Blue}, {"reference", Hue::Orange, true}};
  figure.is_seamless = true;
  figure.tooltip = [distribution, edge](ChartItem bin) {
    return cat("From ", magnitude_text(edge(bin)), " to ", magnitude_text(edge(bin + 1)), ": ",
               plural(distribution.counts[bin], "element"), ", and in the reference ",
               distribution.reference_counts[bin]);
  };
  return figure;
}

Figure channel_figure(const Distribution& distribution) {
  constexpr double kRoomForCaptions = 1.25;
  if (distribution.typical_peak == 0) return {};
  const int64_t width = distribution.channels_per_peak;
  const auto outlier_in = [outliers = distribution.outliers, width](ChartItem bar) -> std::optional<int64_t> {
    for (const OutlierChannel& outlier : outliers) {
      if (outlier.channel / width == bar) return outlier.channel;
    }
    return std::nullopt;
  };
  Figure figure{.x = {-0.5, distribution.channels - 0.5, Unit::Count, false,
                      cat("channel, on axis ", distribution.channel_axis)},
                .y = {0, std::ranges::max(distribution.peaks) * kRoomForCaptions,
                      unit_for(std::ranges::max(distribution.peaks)), false, "largest magnitude"},
                .keys = {{"reference", Hue::Orange, true}}};
  for (ChartItem bar = 0; bar < distribution.peaks.size(); ++bar) {
    const bool is_outlier = outlier_in(bar).has_value();
    figure.boxes.push_back({bar, (bar * width) - 0.5, ((bar + 1) * width) - 0.5, 0, distribution.peaks[bar],
                            is_outlier ? Hue::Vermilion : Hue::Orange, !is_outlier});
    if (is_outlier) figure.add_key({"outlier", Hue::Vermilion});
  }
  figure.caption = [outlier_in](ChartItem bar) { return outlier_in(bar) ? cat(*outlier_in(bar)) : ""; };
  figure.tooltip = [distribution, outlier_in, width](ChartItem bar) {
    const int64_t last = std::min((bar + 1) * width, distribution.channels) - 1;
    const std::string channels = outlier_in(bar) || width == 1
                                     ? cat("Channel ", outlier_in(bar).value_or(bar))
                                     : cat("Channels ", bar * width, " to ", last);
    return cat(channels, ": up to ", magnitude_text(distribution.peaks[bar]), "\nA typical channel reaches ",
               magnitude_text(distribution.typical_peak));
  };
  return figure;
}

}  // namespace spanlight::ui
