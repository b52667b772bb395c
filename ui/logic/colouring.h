// Sorts ops into the categories that colour stands for.
#pragma once

#include <cstdint>
#include <string>

#include "ui/logic/stage.h"

namespace spanlight::ui {

enum class ColourBy : uint8_t { OpClass, Device, Backend, Placement, Time, Error };

/// Okabe and Ito's palette, whose colours stay apart in the common kinds of colour blindness.
enum class Hue : uint8_t { Blue, Green, Orange, Sky, Purple, Yellow, Vermilion, Grey };
inline constexpr size_t kHueCount = 8;

struct Category {
  std::string name;
  Hue hue = Hue::Grey;
};

/// The backend's hue or, for native code, that of the device with this name.
Hue hue_of(const std::string& device, Backend backend);
/// For any choice but time and error, which rest on a run.
Category category_of(const Stage& stage, const Node& node, ColourBy colour_by);

}  // namespace spanlight::ui
