// Reads the values of options as people type them. Each function throws where it cannot, and shows the form.
#pragma once

#include <optional>
#include <string>

#include "core/passes/pass.h"

namespace spanlight {

struct ShapeOption {
  /// An input's name or position; empty where only a shape was given.
  std::string input;
  Shape shape;
  std::optional<DType> dtype;
};

/// `NAME=1x3x224x224[:dtype]`. Commas may stand for the x, with or without brackets.
ShapeOption parse_shape_option(const std::string& text);

/// `GLOB=DEVICE`
PlacementRule parse_placement_rule(const std::string& text);

/// `[GLOB=]BACKEND`
OffloadRule parse_offload_rule(const std::string& text);

}  // namespace spanlight
