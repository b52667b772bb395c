#include "core/protocol/scaling_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/options/values.h"
#include "core/support/error.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

constexpr int64_t kLargestSize = int64_t{1} << 31U;
constexpr int64_t kMostDevices = 256;

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

std::optional<int64_t> whole_number(std::string_view text) {
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && stop == text.end() && number >= 0 ? std::optional(number) : std::nullopt;
}

/// A number, a prefix such as `G` or `Gi`, and one of `units`, which are in lower case. Below a thousand, the
/// prefix was surely forgotten.
std::optional<double> amount_of(const std::string& typed, std::initializer_list<std::string_view> units) {
  const std::string text = lowercase(without_spaces(typed));
  double amount = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  std::string_view rest(stop);
  if (const size_t power = rest.empty() ? std::string::npos : std::string_view("kmgtp").find(rest[0]);
      power != std::string::npos) {
    const bool is_binary = rest.substr(1).starts_with('i');
    amount *= std::pow(is_binary ? 1024.0 : 1000.0, static_cast<double>(power + 1));
    rest.remove_prefix(is_binary ? 2 : 1);
  }
  const bool has_unit = rest.empty() || std::ranges::count(units, rest) > 0;
  const bool is_plausible = amount >= 1e3 && amount <= 1e18;
  return error == std::errc() && has_unit && is_plausible ? std::optional(amount) : std::nullopt;
}

std::string peaks_text(const DevicePeaks& peaks) {
  return cat(quantity_text(peaks.flops_per_second, "FLOP/s"), " and ",
             quantity_text(peaks.bytes_per_second, "B/s"));
}

}  // namespace

std::vector<int64_t> parse_sizes(const std::string& text) {
  std::vector<int64_t> sizes;
  for (std::string part : split(text, ',')) {
    part.erase(0, part.find_first_not_of(' '));
    const std::optional<int64_t> size = whole_number(part.substr(0, part.find_last_not_of(' ') + 1));
    require(size && *size <= kLargestSize, "'", text, "' is not a list of sizes such as 128,512,2048.");
    sizes.push_back(*size);
  }
  std::ranges::sort(sizes);
  sizes.erase(std::ranges::unique(sizes).begin(), sizes.end());
  return sizes;
}

double parse_flops_per_second(const std::string& text) {
  const std::optional<double> amount = amount_of(text, {"flop/s", "flops", "flop"});
  require(amount.has_value(), "'", text, "' is not a rate such as 989TFLOP/s.");
  return *amount;
}

double parse_bytes_per_second(const std::string& text) {
  const std::optional<double> amount = amount_of(text, {"b/s", "b"});
  require(amount.has_value(), "'", text, "' is not a bandwidth such as 3.35TB/s.");
  return *amount;
}

std::vector<DeviceRoom> parse_device_rooms(const std::string& text, std::span<const BackendInfo> backends) {
  std::vector<DeviceRoom> rooms;
  if (text == kOwnDevices) return rooms;
  const auto add = [&](const std::string& name, double bytes) {
    const std::string device = to_string(parse_device(name, backends).completed_from(VirtualDevice::host()));
    require(std::ranges::count(rooms, device, &DeviceRoom::device) == 0, "'", text, "' has ", device,
            " twice.");
    rooms.push_back({device, std::llround(bytes)});
  };
  int unnamed = 0;
  for (const std::string& part : split(without_spaces(text), ',')) {
    const size_t mark = part.find('=') != std::string::npos ? part.find('=') : lowercase(part).find('x');
    const bool has_mark = mark != std::string::npos;
    const bool has_name = has_mark && part[mark] == '=';
    const std::optional<double> bytes = amount_of(has_mark ? part.substr(mark + 1) : part, {"b"});
    const int64_t count = has_mark && !has_name ? whole_number(part.substr(0, mark)).value_or(0) : 1;
    require(bytes && count >= 1 && count <= kMostDevices, "'", text,
            "' is not a list of devices such as 4x80GB, cuda:0=24GB,cpu=64GB or auto.");
    for (int64_t added = 0; added < count; ++added)
      add(has_name ? part.substr(0, mark) : cat("cuda:", unnamed++), *bytes);
  }
  return rooms;
}

std::string axis_title(const std::string& name, const std::string& meaning) {
  return meaning.empty() ? name : cat(name, " (", meaning, ')');
}

std::string marked(const std::string& figure, bool is_estimate) {
  return is_estimate ? "≈" + figure : figure;
}

std::string tokens_text(double tokens_per_second) {
  if (tokens_per_second >= 99.95) return fixed(tokens_per_second, 0);
  return fixed(tokens_per_second, tokens_per_second >= 9.995 ? 1 : 2);
}

std::string estimate_text(const ScalingReport& report) {
  if (report.peaks.empty()) return "Estimated";
  const std::string first = peaks_text(report.peaks.front());
  if (std::ranges::count(report.peaks, first, peaks_text) == std::ssize(report.peaks))
    return "Estimated for " + first;
  std::vector<std::string> parts;
  for (const DevicePeaks& peaks : report.peaks) parts.push_back(cat(peaks_text(peaks), " on ", peaks.device));
  return "Estimated for " + join(parts, ", ");
}

bool fits(const SplitPlan& plan) { return std::ranges::all_of(plan.parts, &SplitPart::fits); }

std::string split_text(const SplitPlan& plan) {
  double needed = 0;
  double room = 0;
  for (const SplitPart& part : plan.parts) {
    needed += static_cast<double>(part.memory.total());
    room += static_cast<double>(part.room.bytes);
  }
  const std::string amounts = cat("≈", quantity_text(needed, "B"), " of ", quantity_text(room, "B"));
  if (fits(plan)) {
    return cat("It fits in ", amounts, ", and a run copies ",
               quantity_text(static_cast<double>(plan.copied_bytes), "B"), " between devices.");
  }
  const SplitPart& over = *std::ranges::find_if_not(plan.parts, &SplitPart::fits);
  return cat("It does not fit: it needs ", amounts, ", and ", over.room.device, " is over by ≈",
             quantity_text(static_cast<double>(over.memory.total() - over.room.bytes), "B"), '.');
}

ModelOptions with_split(ModelOptions options, const SplitPlan& plan) {
  options.device = parse_device(plan.device);
  options.placements.clear();
  for (const std::string& rule : plan.rules) options.placements.push_back(parse_placement_rule(rule));
  return options;
}

}  // namespace spanlight
