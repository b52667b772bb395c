// Sorts ops into the categories that colour stands for.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "core/target/backend_info.h"
#include "ui/logic/stage_index.h"

namespace spanlight::ui {

/// Those from OwnNoise to Change are painted by an Overlay.
enum class ColourBy : uint8_t {
  OpClass,
  Device,
  Backend,
  Placement,
  Precision,
  Time,
  Error,
  OwnNoise,
  AccumulatedNoise,
  Change,
  TorchTime
};

/// Okabe and Ito's palette, whose colours stay apart in the common kinds of colour blindness.
enum class Hue : uint8_t { Blue, Green, Orange, Sky, Purple, Yellow, Vermilion, Grey };
inline constexpr size_t kHueCount = 8;

struct Category {
  std::string name;
  Hue hue = Hue::Grey;
};

/// The hues of devices and backends, which go by their positions in the worker's list. What the list lacks,
/// or has too late for a hue to be left, is grey.
class PlacementHues {
 public:
  PlacementHues() = default;
  explicit PlacementHues(std::span<const BackendInfo> backends);

  Hue of_device(const std::string& device) const;
  Hue of_backend(Backend backend) const;
  /// The backend's hue or, for native code, the device's.
  Hue of(const std::string& device, Backend backend) const {
    return backend == kNative ? of_device(device) : of_backend(backend);
  }

 private:
  /// No device has the hue of a library, and the first three devices are far apart.
  static constexpr std::array kDeviceHues{Hue::Blue, Hue::Orange, Hue::Green, Hue::Vermilion};
  static constexpr std::array kLibraryHues{Hue::Sky, Hue::Purple, Hue::Yellow};

  std::array<DeviceKind, kDeviceHues.size()> kinds_{};
  std::array<Backend, kLibraryHues.size()> libraries_{};
};

/// For the choices before Time, which rest on no run.
Category category_of(const StageIndex& stage, const StageIndex::Entry& entry, ColourBy colour_by,
                     const PlacementHues& hues);

}  // namespace spanlight::ui
