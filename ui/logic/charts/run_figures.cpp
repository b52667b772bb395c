#include "ui/logic/charts/run_figures.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "core/analysis/floors.h"
#include "core/analysis/run_wording.h"
#include "core/ops/pairing.h"
#include "core/support/text.h"
#include "ui/logic/precisions.h"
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

/// The most that one device can do in one precision.
struct Roof {
  std::string device;
  std::string precision;
  double flops_per_second = 0;
  double bytes_per_second = 0;

  double at(double flops_per_byte) const {
    return std::min(flops_per_second, bytes_per_second * flops_per_byte);
  }
  double ridge() const { return flops_per_second / bytes_per_second; }
  bool is_plain() const { return precision == kPlainPrecision; }
  friend bool operator==(const Roof&, const Roof&) = default;
};

/// Only products have faster instructions in a lower precision. Any other kernel computes in float32,
/// whatever it reads and writes.
std::optional<Roof> roof_of(const KernelProfile& kernel, const RunReport& report) {
  const DevicePeaks* device = find_peaks(report, kernel.device);
  if (device == nullptr || device->flops_per_second <= 0 || device->bytes_per_second <= 0)
    return std::nullopt;
  // The additions of pairs run beside the peak.
  if (pairs_terms(kernel)) {
    const double gain = kPairStep / (kPairStep - 1.0);
    return Roof{kernel.device, "estimated paired float32", device->flops_per_second * gain,
                device->bytes_per_second};
  }
  const auto own = device->flops_by_precision.find(kernel.precision);
  if (kernel.instructions.empty() || own == device->flops_by_precision.end() || own->second <= 0)
    return Roof{kernel.device, std::string(kPlainPrecision), device->flops_per_second,
                device->bytes_per_second};
  return Roof{kernel.device, kernel.precision, own->second, device->bytes_per_second};
}

/// Those that a kernel stands under, the highest first.
std::vector<Roof> roofs_in_use(const RunReport& report) {
  std::vector<Roof> roofs;
  for (const KernelProfile& kernel : report.kernels) {
    const std::optional<Roof> roof = roof_of(kernel, report);
    if (roof && std::ranges::count(roofs, *roof) == 0) roofs.push_back(*roof);
  }
  std::ranges::stable_sort(roofs, std::greater(), &Roof::flops_per_second);
  return roofs;
}

struct Extent {
  double least = std::numeric_limits<double>::max();
  double most = 0;
  void cover(double value) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
};

/// Sets the axes so that they hold the dots and the corner of each roof, and draws the roofs.
void add_roofs(const std::vector<Roof>& roofs, const std::function<Hue(const Roof&)>& hue_of,
               Figure& figure) {
  constexpr double kRoomForLabel = 2;
  Extent across;
  Extent up;
  for (const Dot& dot : figure.dots) {
    across.cover(dot.x);
    up.cover(dot.y);
  }
  for (const Roof& roof : roofs) {
    across.cover(roof.ridge());
    up.cover(roof.flops_per_second * kRoomForLabel);
    up.cover(roof.at(across.least));
  }
  figure.x = logarithmic_axis(across.least, across.most, Unit::Number);
  figure.y = logarithmic_axis(up.least, up.most, Unit::Rate);
  figure.x.title = "FLOP per byte";
  figure.y.title = "FLOP/s";
  const bool names_precision = !std::ranges::all_of(roofs, &Roof::is_plain);
  for (const Roof& roof : roofs) {
    figure.lines.push_back({{figure.x.low, roof.ridge(), figure.x.high},
                            {roof.at(figure.x.low), roof.flops_per_second, roof.flops_per_second},
                            hue_of(roof),
                            false,
                            cat(roof.device, " peaks", names_precision ? " in " + roof.precision : "", ": ",
                                quantity_text(roof.flops_per_second, "FLOP/s"), ", ",
                                quantity_text(roof.bytes_per_second, "B/s"))});
  }
}

/// The roofs of one device lie so close that the label of a lower one would cover the dots of a higher one.
void name_roofs_in_legend(const std::vector<Roof>& roofs, Figure& figure) {
  for (const Roof& roof : roofs)
    figure.add_key({cat(roof.precision, ": ", quantity_text(roof.flops_per_second, "FLOP/s")),
                    precision_hue(roof.precision)});
  for (Line& line : figure.lines) line.label.clear();
  figure.lines.front().label = cat(roofs.front().device, " peaks, with memory at ",
                                   quantity_text(roofs.front().bytes_per_second, "B/s"));
}

std::string roof_text(const KernelProfile& kernel, const Roof& roof) {
  const double most = roof.at(intensity(kernel));
  const bool is_memory_bound = intensity(kernel) < roof.ridge();
  return cat('\n', share_text(flops_rate(kernel), most), " of the roof that ",
             is_memory_bound ? "memory" : roof.precision + " arithmetic", " sets",
             is_memory_bound && flops_rate(kernel) > most ? ": its data stays in a cache" : "");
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
    return cat(layers.title(item - steps), '\n', layers.time(item - steps));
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

Figure roofline_figure(const NamedProfile& profile) {
  const RunReport& report = profile.timings.report;
  Figure figure;
  const std::vector<Hue> hues = hues_of_steps(profile, figure);
  const std::vector<Roof> roofs = roofs_in_use(report);
  // Where colour need not tell places apart, a dot takes that of its roof.
  const bool colours_by_roof = figure.keys.empty() && roofs.size() > 1;
  double slowest = 0;
  for (const KernelProfile& kernel : report.kernels) slowest = std::max(slowest, kernel.median_ms);
  double taken = 0;
  double at_roof = 0;
  for (ChartItem step = 0; step < report.kernels.size(); ++step) {
    const KernelProfile& kernel = report.kernels[step];
    if (kernel.bytes <= 0 || flops_rate(kernel) <= 0) continue;
    figure.dots.push_back({step, intensity(kernel), flops_rate(kernel), hues[step],
                           2.5 + (3.5 * std::sqrt(kernel.median_ms / slowest))});
    if (const std::optional<Roof> roof = roof_of(kernel, report)) {
      if (colours_by_roof) figure.dots.back().hue = precision_hue(roof->precision);
      taken += kernel.median_ms;
      at_roof += kernel.median_ms * std::min(flops_rate(kernel) / roof->at(intensity(kernel)), 1.0);
    }
  }
  if (figure.dots.empty()) return {.finding = "No kernel has arithmetic that can be counted"};
  const auto hue_of = [&](const Roof& roof) {
    if (colours_by_roof) return precision_hue(roof.precision);
    return roofs.size() > 1 ? profile.hues.of_device(roof.device) : Hue::Grey;
  };
  add_roofs(roofs, hue_of, figure);
  if (colours_by_roof) name_roofs_in_legend(roofs, figure);
  figure.tooltip = [profile](ChartItem step) {
    const KernelProfile& kernel = profile.timings.report.kernels[step];
    const std::optional<Roof> roof = roof_of(kernel, profile.timings.report);
    return step_text(profile, step) + (roof ? roof_text(kernel, *roof) : "");
  };
  const auto left_out = std::ssize(report.kernels) - std::ssize(figure.dots);
  figure.finding = taken > 0 ? cat("Kernels reach ", fixed(100 * at_roof / taken, 0), "% of ",
                                   roofs.size() > 1 ? "their roofs" : "the roof", ", by time")
                             : "The peaks are not known";
  if (left_out > 0) figure.finding += cat(" · ", left_out, " with no FLOP count left out");
  return figure;
}

Figure arena_figure(const NamedProfile& profile) {
  constexpr double kRoomAbove = 1.25;
  const RunReport& report = profile.timings.report;
  const std::vector<TimelineEvent>& events = report.timeline.events;
  const std::string memory = "all memory: " + memory_text(report.memory);
  if (events.empty() || report.arena_bytes == 0)
    return {.finding = "The model keeps nothing in an arena · " + memory};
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
                       profile.origins.name(where, profile.naming), " · ", memory);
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
  Figure figure = histogram_figure(counts, fastest, high, [](double time) { return time_text(time); }, "run");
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
