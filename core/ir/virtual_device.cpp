#include "core/ir/virtual_device.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/support/error.h"

namespace spanlight {
namespace {

std::optional<int> parse_index(const std::string& text) {
  int index = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  return error == std::errc() && end == text.data() + text.size() && index >= 0 ? std::optional(index)
                                                                                : std::nullopt;
}

bool is_short_name(const std::string& text) {
  const auto is_allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !text.empty() && text.size() <= Backend::kLongest && std::ranges::all_of(text, is_allowed);
}

}  // namespace

VirtualDevice VirtualDevice::completed_from(const VirtualDevice& fallback) const {
  // An index and a memory scope mean something only for their own kind of device.
  if (kind && kind != fallback.kind) return *this;
  return {fallback.kind, index ? index : fallback.index,
          memory_scope.empty() ? fallback.memory_scope : memory_scope};
}

std::string to_string(const VirtualDevice& device) {
  if (!device.kind) return "any";
  return device.index ? cat(*device.kind, ':', *device.index) : cat(*device.kind);
}

std::string spelling(const VirtualDevice& device) {
  return cat(device, device.memory_scope.empty() ? "" : "/", device.memory_scope);
}

VirtualDevice parse_device(std::string_view text) {
  const std::vector<std::string> place = split(lowercase(text), '/');
  const std::vector<std::string> parts = split(place[0], ':');
  const std::optional<int> index = parts.size() == 1 ? 0 : parse_index(parts[1]);
  const bool has_scope = place.size() > 1;
  require(is_short_name(parts[0]) && index && parts.size() <= 2 && place.size() <= 2 &&
              !(has_scope && place[1].empty()),
          "'", text, "' is not a device. A device is written as its kind and its number, such as cpu:0.");
  VirtualDevice device{DeviceKind(parts[0]), index, has_scope ? place[1] : ""};
  if (device.kind == kCpu && device.memory_scope == "global") device.memory_scope.clear();
  return device;
}

Backend parse_backend(std::string_view text) {
  const std::string name = lowercase(text);
  require(is_short_name(name), "'", text, "' is not the name of a backend.");
  return Backend(name);
}

}  // namespace spanlight
