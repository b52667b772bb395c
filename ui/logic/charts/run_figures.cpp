#include "ui/logic/charts/run_figures.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr Hue kCopyHue = Hue::Yellow;

ChartItem step_of(const RunReport& report, const TimelineEvent& event) {
  return event.index + (event.is_copy ? report.kernels.size() : 0);
}

ChartItem step_count(const RunReport& report) { return report.kernels.size() + report.copies.size(); }

/// The hue of each step. Where there is more than one, `figure` gets a legend.
std::vector<Hue> hues_of_steps(const NamedProfile& profile, Figure& figure) {
  const RunReport& report = profile.timings.report;
  std::vector<Hue> hues;
  for (const KernelProfile& kernel : report.kernels) {
    Key key{cat(kernel.device, " · ", kernel.backend), profile.hues.of(kernel.device, kernel.backend)};
    hues.push_back(key.hue);
    figure.add_key(std::move(key));
  }
  if (figure.keys.size() == 1) figure.keys.clear();
  hues.resize(step_count(report), kCopyHue);
  return hues;
}

Axis run_axis(const Timeline& timeline) { return {0, std::max(timeline.length_ms, 1e-6), Unit::Time}; }

std::string bytes_text(int64_t bytes) { return quantity_text(static_cast<double>(bytes), "B"); }

std::string step_name(const NamedProfile& profile, ChartItem step) {
  const RunReport& report = profile.timings.report;
  if (step >= report.kernels.size()) return bytes_text(report.copies[step - report.kernels.size()].bytes);
  return short_name(profile.origins.name(chief_span(report.kernels[step]), profile.naming));
}

/// One box for each stretch of kernels that are chiefly in one bar.
void add_layer_lane(const NamedProfile& profile, const LayerBars& layers, double lane, Figure& figure) {
  constexpr double kHalfHeight = 0.3;
  const RunReport& report = profile.timings.report;
  std::vector<std::optional<ChartItem>> item_of(profile.origins.spans().size());
  for (ChartItem bar = 0; bar < layers.bars().size(); ++bar) {
    for (const SpanId span : layers.bars()[bar].spans) item_of[span.value] = step_count(report) + bar;
  }
  for (const TimelineEvent& event : report.timeline.events) {
    const auto item = event.is_copy ? std::nullopt : item_of[chief_span(report.kernels[event.index]).value];
    if (!item) continue;
    if (figure.boxes.empty() || figure.boxes.back().item != *item)
      figure.boxes.push_back(
          {*item, event.start_ms, 0, lane - kHalfHeight, lane + kHalfHeight, Hue::Grey, true});
    figure.boxes.back().right = event.start_ms + event.length_ms;
  }
}

double intensity(const KernelProfile& kernel) {
  return static_cast<double>(kernel.flops) / static_cast<double>(kernel.bytes);
}

const DevicePeaks* peaks_of(const PeaksReport& peaks, const std::string& device) {
  const auto found = std::ranges::find(peaks.devices, device, &DevicePeaks::device);
  const bool is_known =
      found != peaks.devices.end() && found->flops_per_second > 0 && found->bytes_per_second > 0;
  return is_known ? &*found : nullptr;
}

double roof_at(const DevicePeaks& peaks, double flops_per_byte) {
  return std::min(peaks.flops_per_second, peaks.bytes_per_second * flops_per_byte);
}

double ridge_of(const DevicePeaks& peaks) { return peaks.flops_per_second / peaks.bytes_per_second; }

struct Extent {
  double least = std::numeric_limits<double>::max();
  double most = 0;
  void cover(double value) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
};

/// Sets the axes so that they hold the dots and the corner of each roof, and draws the roofs.
void add_roofs(const PeaksReport& peaks, const PlacementHues& hues, Figure& figure) {
  constexpr double kRoomForLabel = 2;
  Extent across;
  Extent up;
  for (const Dot& dot : figure.dots) {
    across.cover(dot.x);
    up.cover(dot.y);
  }
  std::vector<DevicePeaks> roofs = peaks.devices;
  std::erase_if(roofs, [&](const DevicePeaks& roof) { return peaks_of(peaks, roof.device) == nullptr; });
  for (const DevicePeaks& roof : roofs) {
    across.cover(ridge_of(roof));
    up.cover(roof.flops_per_second * kRoomForLabel);
    up.cover(roof_at(roof, across.least));
  }
  figure.x = logarithmic_axis(across.least, across.most, Unit::Number);
  figure.y = logarithmic_axis(up.least, up.most, Unit::Rate);
  figure.x.title = "FLOP per byte";
  figure.y.title = "FLOP/s";
  for (const DevicePeaks& roof : roofs) {
    figure.lines.push_back({{figure.x.low, ridge_of(roof), figure.x.high},
                            {roof_at(roof, figure.x.low), roof.flops_per_second, roof.flops_per_second},
                            roofs.size() > 1 ? hues.of_device(roof.device) : Hue::Grey,
                            false,
                            cat(roof.device, " peaks: ", quantity_text(roof.flops_per_second, "FLOP/s"), ", ",
                                quantity_text(roof.bytes_per_second, "B/s"))});
  }
}

std::string roof_text(const KernelProfile& kernel, const DevicePeaks& peaks) {
  const double roof = roof_at(peaks, intensity(kernel));
  const bool is_memory_bound = intensity(kernel) < ridge_of(peaks);
  return cat('\n', share_text(flops_rate(kernel), roof), " of the roof that ",
             is_memory_bound ? "memory" : "arithmetic", " sets",
             is_memory_bound && flops_rate(kernel) > roof ? ": its data stays in a cache" : "");
}

}  // namespace

Figure timeline_figure(const NamedProfile& profile, const LayerBars& layers) {
  constexpr double kHalfHeight = 0.4;
  const RunReport& report = profile.timings.report;
  const Timeline& timeline = report.timeline;
  std::set<std::string, std::greater<>> devices;
  for (const KernelProfile& kernel : report.kernels) devices.insert(kernel.device);
  Figure figure{.x = run_axis(timeline), .has_lanes = true, .zooms = true};
  std::vector<std::string>& lanes = figure.y.names;
  if (!report.copies.empty()) lanes.emplace_back("copies");
  lanes.insert(lanes.end(), devices.begin(), devices.end());
  add_layer_lane(profile, layers, static_cast<double>(lanes.size()), figure);
  lanes.emplace_back("layers");
  figure.y.low = -0.55;
  figure.y.high = static_cast<double>(lanes.size()) - 0.55;

  const std::vector<Hue> hues = hues_of_steps(profile, figure);
  for (const TimelineEvent& event : timeline.events) {
    const auto lane = static_cast<double>(
        event.is_copy ? 0 : std::ranges::find(lanes, report.kernels[event.index].device) - lanes.begin());
    const ChartItem step = step_of(report, event);
    figure.boxes.push_back({step, event.start_ms, event.start_ms + event.length_ms, lane - kHalfHeight,
                            lane + kHalfHeight, hues[step]});
  }
  const ChartItem steps = step_count(report);
  figure.caption = [profile, steps, &layers](ChartItem item) {
    return item < steps ? step_name(profile, item) : layers.name(item - steps);
  };
  figure.tooltip = [profile, steps, &layers](ChartItem item) {
    if (item < steps) return step_text(profile, item);
    return cat(layers.title(item - steps), '\n', time_text(layers.bars()[item - steps].milliseconds));
  };
  figure.finding =
      cat("A typical run of ", time_text(timeline.length_ms),
          timeline.left_out > 0 ? cat(", without its last ", count_text(timeline.left_out), " steps") : "",
          " · the wheel zooms, dragging pans");
  return figure;
}

Items timeline_items(const NamedProfile& profile, const LayerBars& layers) {
  const ChartItem count = step_count(profile.timings.report);
  const Items steps = step_items(profile.timings.report);
  const Items bars = layers.items();
  const auto selection_of = [=](ChartItem item) {
    return item < count ? steps.selection(item) : bars.selection(item - count);
  };
  const auto parts_of = [=](const Selection& selection, const Coverage& coverage) {
    Parts parts = steps.parts(selection, coverage);
    for (const float part : bars.parts(selection, coverage)) parts.push_back(part > 0.999F ? 1 : 0);
    return parts;
  };
  return {selection_of, parts_of};
}

Figure roofline_figure(const NamedProfile& profile, const PeaksReport& peaks) {
  const RunReport& report = profile.timings.report;
  Figure figure;
  const std::vector<Hue> hues = hues_of_steps(profile, figure);
  double slowest = 0;
  for (const KernelProfile& kernel : report.kernels) slowest = std::max(slowest, kernel.median_ms);
  double taken = 0;
  double at_roof = 0;
  for (ChartItem step = 0; step < report.kernels.size(); ++step) {
    const KernelProfile& kernel = report.kernels[step];
    if (kernel.bytes <= 0 || flops_rate(kernel) <= 0) continue;
    figure.dots.push_back({step, intensity(kernel), flops_rate(kernel), hues[step],
                           2.5 + (3.5 * std::sqrt(kernel.median_ms / slowest))});
    if (const DevicePeaks* device = peaks_of(peaks, kernel.device)) {
      taken += kernel.median_ms;
      at_roof += kernel.median_ms * std::min(flops_rate(kernel) / roof_at(*device, intensity(kernel)), 1.0);
    }
  }
  if (figure.dots.empty()) return {.finding = "No kernel has arithmetic that can be counted"};
  add_roofs(peaks, profile.hues, figure);
  figure.tooltip = [profile, peaks](ChartItem step) {
    const KernelProfile& kernel = profile.timings.report.kernels[step];
    const DevicePeaks* device = peaks_of(peaks, kernel.device);
    return step_text(profile, step) + (device != nullptr ? roof_text(kernel, *device) : "");
  };
  const auto left_out = std::ssize(report.kernels) - std::ssize(figure.dots);
  figure.finding = taken > 0
                       ? cat("Kernels reach ", fixed(100 * at_roof / taken, 0), "% of the roof, by time")
                       : "The peaks are not known";
  if (left_out > 0) figure.finding += cat(" · ", left_out, " with no FLOP count left out");
  return figure;
}

Figure arena_figure(const NamedProfile& profile) {
  constexpr double kRoomAbove = 1.25;
  const RunReport& report = profile.timings.report;
  const std::vector<TimelineEvent>& events = report.timeline.events;
  if (events.empty() || report.arena_bytes == 0) return {.finding = "The model keeps nothing in an arena"};
  const auto size = static_cast<double>(report.arena_bytes);
  Figure figure{.x = run_axis(report.timeline),
                .y = {0, size * kRoomAbove, Unit::Bytes},
                .is_seamless = true,
                .zooms = true};
  const std::vector<Hue> hues = hues_of_steps(profile, figure);
  std::vector<int64_t> in_use(hues.size());
  for (size_t index = 0; index < events.size(); ++index) {
    const TimelineEvent& event = events[index];
    const ChartItem step = step_of(report, event);
    const double end =
        index + 1 < events.size() ? events[index + 1].start_ms : event.start_ms + event.length_ms;
    figure.boxes.push_back(
        {step, event.start_ms, end, 0, static_cast<double>(event.arena_bytes), hues[step]});
    in_use[step] = event.arena_bytes;
  }
  figure.lines.push_back(
      {{0, figure.x.high}, {size, size}, Hue::Grey, true, "arena: " + bytes_text(report.arena_bytes)});
  figure.tooltip = [profile, in_use](ChartItem step) {
    return cat(bytes_text(in_use[step]), " in use during\n", step_text(profile, step));
  };
  const TimelineEvent peak = std::ranges::max(events, {}, &TimelineEvent::arena_bytes);
  const SpanId where =
      peak.is_copy ? report.copies[peak.index].spans.at(0) : chief_span(report.kernels[peak.index]);
  figure.finding = cat("At most ", bytes_text(peak.arena_bytes), " in use, in ",
                       profile.origins.name(where, profile.naming), " · without weights, inputs and outputs");
  return figure;
}

Figure latency_figure(const RunReport& report) {
  const std::vector<double>& runs = report.runs_ms;
  if (runs.empty()) return {};
  const auto [fastest, slowest] = std::ranges::minmax(runs);
  // One stalled run would press all the others into a single bar.
  const double p90 = quantile(runs, 0.9);
  const double limit = p90 + (3 * (p90 - fastest));
  double high = fastest;
  for (const double run : runs) high = run <= limit ? std::max(high, run) : high;
  const auto bins = high > fastest
                        ? std::clamp(static_cast<size_t>(3 * std::sqrt(runs.size())), size_t{12}, size_t{48})
                        : 1;
  std::vector<int64_t> counts(bins);
  int64_t beyond = 0;
  for (const double run : runs) {
    const double place = bins > 1 ? (run - fastest) / (high - fastest) * static_cast<double>(bins) : 0;
    ++(run > high ? beyond : counts[std::min(static_cast<size_t>(place), bins - 1)]);
  }
  Figure figure = histogram_figure(counts, fastest, high, time_text, "run");
  figure.x.unit = Unit::Time;
  figure.y.high *= 1.1;
  const auto mark = [&](const char* name, double time, double height) {
    figure.lines.push_back({{time, time}, {0, figure.y.high * height}, Hue::Vermilion, true, name});
  };
  mark("median", report.median_ms, 0.88);
  if (p90 - report.median_ms > (high - fastest) / 12) mark("p90", p90, 0.88);
  figure.finding = cat(plural(std::ssize(runs), "run"), ": fastest ", time_text(fastest), ", median ",
                       time_text(report.median_ms), ", p90 ", time_text(p90), ", slowest ",
                       time_text(slowest), beyond > 0 ? cat(" (", beyond, " off the chart)") : "");
  return figure;
}

}  // namespace spanlight::ui
