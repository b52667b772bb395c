#include "core/target/backend_info.h"

#include <algorithm>
#include <optional>

#include "core/support/error.h"

namespace spanlight {
namespace {

template <typename Name>
std::vector<Name> distinct(std::span<const BackendInfo> all, Name BackendInfo::* field) {
  std::vector<Name> names;
  for (const BackendInfo& info : all) {
    if (std::ranges::find(names, info.*field) == names.end()) names.push_back(info.*field);
  }
  return names;
}

/// `a, b or c`
std::string in_words(std::vector<std::string> items, const char* conjunction) {
  if (items.size() < 2) return join(items, "");
  const std::string last = items.back();
  items.pop_back();
  return cat(join(items, ", "), ' ', conjunction, ' ', last);
}

template <typename Value>
std::optional<Value> if_well_formed(Value (*parse)(std::string_view), std::string_view text) {
  try {
    return parse(text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

const BackendInfo* find_backend(std::span<const BackendInfo> all, DeviceKind kind, Backend backend) {
  const auto found = std::ranges::find_if(
      all, [&](const BackendInfo& info) { return info.kind == kind && info.backend == backend; });
  return found == all.end() ? nullptr : &*found;
}

std::vector<DeviceKind> device_kinds(std::span<const BackendInfo> all) {
  return distinct(all, &BackendInfo::kind);
}

std::vector<Backend> backend_names(std::span<const BackendInfo> all) {
  return distinct(all, &BackendInfo::backend);
}

VirtualDevice parse_device(std::string_view text, std::span<const BackendInfo> all) {
  const std::optional<VirtualDevice> device = if_well_formed<VirtualDevice>(parse_device, text);
  const BackendInfo* info = device ? find_backend(all, *device->kind, kNative) : nullptr;
  if (info == nullptr) {
    std::vector<std::string> examples;
    for (const DeviceKind kind : device_kinds(all)) examples.push_back(cat(kind, ":0"));
    fail("'", text, "' is not a device. Devices are written ", in_words(examples, "or"), '.');
  }
  const std::string& scope = device->memory_scope;
  require(scope.empty() || scope == "global" || std::ranges::count(info->memory_scopes, scope) > 0, "'",
          scope, "' is not a memory scope of ", *device,
          ". Every device has global, and a GPU also has constant.");
  return *device;
}

Backend parse_backend(std::string_view text, std::span<const BackendInfo> all) {
  const std::optional<Backend> backend = if_well_formed<Backend>(parse_backend, text);
  std::vector<std::string> names;
  for (const Backend known : backend_names(all)) {
    if (known == backend) return known;
    names.push_back(to_string(known));
  }
  fail("'", text, "' is not a backend. The backends are ", in_words(names, "and"), '.');
}

}  // namespace spanlight
