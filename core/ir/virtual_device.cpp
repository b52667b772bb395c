#include "core/ir/virtual_device.h"

#include <array>
#include <cctype>
#include <charconv>

#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr std::array<std::string_view, 3> kKindNames{"cpu", "opencl", "cuda"};
constexpr std::array<std::string_view, 3> kBackendNames{"native", "dnnl", "libtorch"};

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
  std::vector<std::string> parts = split(text, ':');
  for (char& letter : parts[0]) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const std::optional<int> index = parts.size() == 1 ? 0 : parse_index(parts[1]);
  for (size_t kind = 0; kind < kKindNames.size(); ++kind) {
    if (parts[0] == kKindNames[kind] && index && parts.size() <= 2)
      return {static_cast<DeviceKind>(kind), index, {}, {}};
  }
  fail("'", text, "' is not a device. Devices are written cpu:0, opencl:0 or cuda:0.");
}

std::string to_string(Backend backend) { return std::string(kBackendNames.at(static_cast<size_t>(backend))); }

}  // namespace spanlight
