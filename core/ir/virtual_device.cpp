#include "core/ir/virtual_device.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr std::array<std::string_view, 3> kKindNames{"cpu", "opencl", "cuda"};
constexpr std::array<std::string_view, 3> kBackendNames{"native", "dnnl", "libtorch"};

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

std::optional<int> parse_index(const std::string& text) {
  int index = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  return error == std::errc() && end == text.data() + text.size() && index >= 0 ? std::optional(index)
                                                                                : std::nullopt;
}

}  // namespace

VirtualDevice VirtualDevice::completed_from(const VirtualDevice& fallback) const {
  // An index, a target and a memory scope mean something only for their own kind of device.
  if (kind && kind != fallback.kind) return *this;
  return {fallback.kind, index ? index : fallback.index, target.empty() ? fallback.target : target,
          memory_scope.empty() ? fallback.memory_scope : memory_scope};
}

std::string to_string(const VirtualDevice& device) {
  if (!device.kind) return "any";
  const std::string_view kind = kKindNames.at(static_cast<size_t>(*device.kind));
  return device.index ? cat(kind, ':', *device.index) : std::string(kind);
}

VirtualDevice parse_device(std::string_view text) {
  const std::vector<std::string> place = split(lowercase(text), '/');
  const std::vector<std::string> parts = split(place[0], ':');
  const std::optional<int> index = parts.size() == 1 ? 0 : parse_index(parts[1]);
  const auto* name = std::find(kKindNames.begin(), kKindNames.end(), parts[0]);
  require(name != kKindNames.end() && index && parts.size() <= 2 && place.size() <= 2, "'", text,
          "' is not a device. Devices are written cpu:0, opencl:0 or cuda:0.");
  VirtualDevice device{static_cast<DeviceKind>(name - kKindNames.begin()), index, {}, {}};
  if (place.size() == 1 || (place[1] == "global" && device.kind == DeviceKind::Cpu)) return device;
  require((place[1] == "global" || place[1] == "constant") && device.kind != DeviceKind::Cpu, "'", place[1],
          "' is not a memory scope of ", device, ". Every device has global, and a GPU also has constant.");
  device.memory_scope = place[1];
  return device;
}

std::string to_string(Backend backend) { return std::string(kBackendNames.at(static_cast<size_t>(backend))); }

Backend parse_backend(std::string_view text) {
  const auto* name = std::find(kBackendNames.begin(), kBackendNames.end(), lowercase(text));
  require(name != kBackendNames.end(), "'", text,
          "' is not a backend. The backends are native, dnnl and libtorch.");
  return static_cast<Backend>(name - kBackendNames.begin());
}

}  // namespace spanlight
