// Reads the values of options as people type them. A function throws where it cannot, and shows the form.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/passes/pass.h"

namespace spanlight {

struct ShapeOption {
  /// An input's name or position; empty where only a shape was given.
  std::string input;
  Shape shape;
  std::optional<DType> dtype;
};

/// `1x3x224x224`, `1,3,224,224`, `[1, 3, 224, 224]`, `(1,3,224,224)` and the like; nothing from what is no
/// shape.
std::optional<Shape> parse_shape(std::string_view text);

/// `NAME=SHAPE[:dtype]`
ShapeOption parse_shape_option(const std::string& text);

/// `GLOB=DEVICE`
PlacementRule parse_placement_rule(const std::string& text);

/// `[GLOB=]BACKEND`
OffloadRule parse_offload_rule(const std::string& text);

}  // namespace spanlight
