// What can be said of a backend without loading it. The command line and the window know backends only so.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/virtual_device.h"

namespace spanlight {

/// One way to show a kernel's code.
struct CodeForm {
  /// As `emit --as` takes it: `asm`.
  std::string name;
  /// For a tab: `Assembly`.
  std::string title;
  /// Of a file that holds it, without the dot: `s`.
  std::string extension;
};

/// One backend on one kind of device. The native one brings that kind of device with it.
struct BackendInfo {
  DeviceKind kind;
  Backend backend;
  /// What people call the kind of device, for the native backend, and otherwise the library: `OpenCL`,
  /// `oneDNN`.
  std::string title;
  /// Those that a rule may name besides `global`, which every device has.
  std::vector<std::string> memory_scopes;
  /// From the highest level to the lowest. None where a library brings its own code.
  std::vector<CodeForm> forms;
};

/// Null where there is none.
const BackendInfo* find_backend(std::span<const BackendInfo> all, DeviceKind kind, Backend backend);
/// Each once, in the order of `all`.
std::vector<DeviceKind> device_kinds(std::span<const BackendInfo> all);
std::vector<Backend> backend_names(std::span<const BackendInfo> all);

/// These also throw where the name is not among `all`, and list those that are.
VirtualDevice parse_device(std::string_view text, std::span<const BackendInfo> all);
Backend parse_backend(std::string_view text, std::span<const BackendInfo> all);

}  // namespace spanlight
