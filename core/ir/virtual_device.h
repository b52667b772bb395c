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
  std::string memory_scope;

  static VirtualDevice host() { return {DeviceKind::Cpu, 0, {}, {}}; }
  bool is_constrained() const { return kind.has_value(); }
  /// This device, with each unconstrained field taken from `fallback`.
  VirtualDevice completed_from(const VirtualDevice& fallback) const;

  friend bool operator==(const VirtualDevice&, const VirtualDevice&) = default;
};

/// `cpu:0`, or `any` where the kind is unconstrained.
std::string to_string(const VirtualDevice& device);
/// Reads `cpu:0`, `CUDA` and the like. Throws on anything else.
VirtualDevice parse_device(std::string_view text);

enum class Backend : uint8_t { Native, Dnnl, LibTorch };

/// `native`, `dnnl` or `libtorch`.
std::string to_string(Backend backend);

}  // namespace spanlight
