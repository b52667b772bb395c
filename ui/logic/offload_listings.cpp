#include "ui/logic/offload_listings.h"

#include <map>

#include "core/analysis/run_wording.h"
#include "core/support/text.h"
#include "ui/logic/charts/owned_listing.h"
#include "ui/logic/memory_text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

TableCell place_cell(const std::string& device, Backend backend, const PlacementHues& hues) {
  if (device.empty()) return {.text = "removed or folded", .mark = Hue::Grey};
  return {.text = cat(device, " · ", backend), .mark = hues.of(device, backend)};
}

/// Each pass adds a clause to a reason. A narrow column should begin with the last, which tells the most.
std::string latest_first(const std::string& reason) {
  constexpr std::string_view kGap = "; ";
  const size_t gap = reason.find(kGap);
  if (gap == std::string::npos) return reason;
  return cat(latest_first(reason.substr(gap + kGap.size())), kGap, reason.substr(0, gap));
}

TableCell bytes_cell(int64_t bytes) {
  return {bytes > 0 ? bytes_text(bytes) : "", static_cast<double>(bytes)};
}

TableCell fit_cell(int64_t bytes, std::optional<int64_t> capacity) {
  TableCell cell{fit_text(bytes, capacity)};
  if (!capacity) cell.severity = Severity::Note;
  if (capacity && bytes > *capacity) cell.severity = Severity::Error;
  return cell;
}

}  // namespace

Listing offload_totals(const OffloadReport& report, const PlacementHues& hues) {
  std::map<Place, std::vector<SpanId>> by_place;
  for (const OffloadEntry& entry : report.entries)
    by_place[{entry.device, entry.device.empty() ? kNative : entry.backend}].push_back(entry.span);
  std::vector<OwnedRow> rows;
  // The ops that run nowhere come last.
  for (const bool is_placed : {true, false}) {
    for (const auto& [place, spans] : by_place) {
      if (place.device.empty() == is_placed) continue;
      const auto count = static_cast<double>(spans.size());
      TableCell name = place_cell(place.device, place.backend, hues);
      name.number = static_cast<double>(rows.size());
      const TableCell ops{cat(spans.size()), count, count / static_cast<double>(report.entries.size())};
      rows.push_back({{name, ops}, {.spans = spans}});
    }
  }
  return owned_listing({{"Runs on"}, {"Ops", 96, true}}, std::move(rows));
}

Listing device_listing(const DeviceLoads& loads, std::span<const DeviceStatus> devices,
                       const PlacementHues& hues) {
  std::vector<OwnedRow> rows;
  for (const DeviceLoad& load : loads.devices) {
    const MemoryBytes& memory = load.memory;
    const auto flops = static_cast<double>(load.flops);
    rows.push_back({{{.text = load.device, .mark = hues.of(load.device, kNative)},
                     {flops > 0 ? quantity_text(flops, "") : "", flops},
                     bytes_cell(memory.total()),
                     fit_cell(memory.total(), capacity_of(load.device, devices)),
                     bytes_cell(memory.weights),
                     bytes_cell(memory.state),
                     bytes_cell(memory.io),
                     bytes_cell(memory.arena)},
                    {.spans = load.spans}});
  }
  for (const CopyRoute& route : loads.routes) {
    const TableCell none = bytes_cell(0);
    rows.push_back({{{.text = cat(route.from, " → ", route.to), .mark = Hue::Yellow},
                     none,
                     bytes_cell(route.bytes),
                     {cat("in ", plural(route.copies, "copy", "copies"), " a run")},
                     none,
                     none,
                     none,
                     none},
                    {.spans = route.spans}});
  }
  return owned_listing({{"Device"},
                        {"FLOPs", 56, true},
                        {"Bytes", 62, true},
                        {"Fits", 132},
                        {"Weights", 62, true},
                        {"State", 58, true},
                        {"In, out", 58, true},
                        {"Arena", 58, true}},
                       std::move(rows));
}

Listing offload_listing(const OffloadReport& report, const Origins& origins, SpanNaming naming,
                        const PlacementHues& hues) {
  std::vector<OwnedRow> rows;
  for (const OffloadEntry& entry : report.entries) {
    const bool has_both = !entry.pattern.empty() && !entry.reason.empty();
    rows.push_back({{{entry.op, static_cast<double>(rows.size())},
                     {origins.name(entry.span, naming)},
                     place_cell(entry.device, entry.backend, hues),
                     {entry.precision},
                     {cat(entry.pattern, has_both ? ": " : "", latest_first(entry.reason))}},
                    {.spans = {entry.span}, .focus = entry.node}});
  }
  return owned_listing({{"Op", 104},
                        {.title = "Layer", .width = 190, .is_path = true},
                        {"On", 140},
                        {"Precision", 70},
                        {"Pattern or reason"}},
                       std::move(rows));
}

}  // namespace spanlight::ui
