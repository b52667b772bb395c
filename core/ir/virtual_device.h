// Where a node runs, and which backend runs it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace spanlight {

enum class DeviceKind : uint8_t { Cpu, OpenCl, Cuda };

/// Any field may be unconstrained: absent, or empty.
struct VirtualDevice {
  std::optional<DeviceKind> kind;
  std::optional<int> index;
  /// The architecture that code is generated for.
  std::string target;
  /// Where the node's weights lie: `global`, which is the default, or on a GPU `constant`.
  std::string memory_scope;

  static VirtualDevice host() { return {DeviceKind::Cpu, 0, {}, {}}; }
  bool is_constrained() const { return kind.has_value(); }
  /// Whether the two are one piece of hardware, so that no copy is needed between them.
  bool is_same_hardware(const VirtualDevice& other) const {
    return kind == other.kind && index == other.index;
  }
  bool is_host() const { return is_same_hardware(host()); }
  /// This device, with each unconstrained field taken from `fallback`.
  VirtualDevice completed_from(const VirtualDevice& fallback) const;

  friend bool operator==(const VirtualDevice&, const VirtualDevice&) = default;
};

/// `cpu:0`, or `any` where the kind is unconstrained.
std::string to_string(const VirtualDevice& device);
/// Reads `cpu:0`, `CUDA`, `opencl:0/constant` and the like. Throws on anything else.
VirtualDevice parse_device(std::string_view text);

/// What this machine has to say of a device.
struct DeviceStatus {
  /// `opencl:0`
  std::string name;
  bool available = false;
  /// What it is, or why it cannot be used.
  std::string description;
};

enum class Backend : uint8_t { Native, Dnnl, LibTorch };

/// `native`, `dnnl` or `libtorch`.
std::string to_string(Backend backend);
/// Throws on any other name.
Backend parse_backend(std::string_view text);

}  // namespace spanlight
