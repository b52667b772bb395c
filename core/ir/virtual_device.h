// Where a node runs, and which backend runs it. Both go by name: which ones exist is the worker's to say.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace spanlight {

/// A word of lower-case letters and digits, as a type of its own for each `Tag`.
template <typename Tag>
class ShortName {
 public:
  static constexpr size_t kLongest = 15;

  constexpr ShortName() = default;
  constexpr explicit ShortName(std::string_view text) { text.copy(letters_.data(), kLongest); }

  std::string_view text() const { return letters_.data(); }
  friend auto operator<=>(const ShortName&, const ShortName&) = default;
  friend std::string to_string(const ShortName& name) { return std::string(name.text()); }

 private:
  std::array<char, kLongest + 1> letters_{};
};

using DeviceKind = ShortName<struct DeviceKindTag>;
using Backend = ShortName<struct BackendTag>;

// The three that the compiler itself knows.
inline constexpr DeviceKind kCpu("cpu");
/// Generated code.
inline constexpr Backend kNative("native");
/// Runs `opaque` nodes.
inline constexpr Backend kLibTorch("libtorch");

/// Any field may be unconstrained: absent, or empty.
struct VirtualDevice {
  std::optional<DeviceKind> kind;
  std::optional<int> index;
  /// Where the node's weights lie: `global`, which is the default, or on a GPU `constant`.
  std::string memory_scope;

  static VirtualDevice host() { return {kCpu, 0, {}}; }
  bool is_constrained() const { return kind.has_value(); }
  /// Whether the two are one piece of hardware, so that no copy is needed between them.
  bool is_same_hardware(const VirtualDevice& other) const {
    return kind == other.kind && index == other.index;
  }
  bool is_host() const { return kind == kCpu && index == 0; }
  /// This device, with each unconstrained field taken from `fallback`.
  VirtualDevice completed_from(const VirtualDevice& fallback) const;

  friend bool operator==(const VirtualDevice&, const VirtualDevice&) = default;
};

/// `cpu:0`, or `any` where the kind is unconstrained.
std::string to_string(const VirtualDevice& device);
/// With its memory scope, if it has one: `opencl:0/constant`. `parse_device` reads it back.
std::string spelling(const VirtualDevice& device);

/// Reads `cpu:0`, `CUDA`, `opencl:0/constant` and the like, and throws on any other form. Whether there is
/// such a kind of device, or such a backend, is for core/target/backend_info.h to check.
VirtualDevice parse_device(std::string_view text);
Backend parse_backend(std::string_view text);

/// What this machine has to say of a device.
struct DeviceStatus {
  /// `opencl:0`
  std::string name;
  bool available = false;
  /// What it is, or why it cannot be used.
  std::string description;
  /// All the memory that it has; 0 where that is not known.
  int64_t memory_bytes = 0;
};

}  // namespace spanlight
