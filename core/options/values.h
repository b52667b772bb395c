// Reads the values of options as people type them. A function throws where it cannot, and shows the form.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/ir/tensor_type.h"
#include "core/options/options.h"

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

struct InputFile {
  /// An input's name or position; empty where only a path was given.
  std::string input;
  std::string path;
};

/// `[NAME=]PATH`. A `=` after a `/` belongs to the path.
InputFile parse_input_file(const std::string& text);

/// `GLOB=DEVICE`
PlacementRule parse_placement_rule(const std::string& text);

/// `[GLOB=]BACKEND`
OffloadRule parse_offload_rule(const std::string& text);

/// `[GLOB=]PRECISION`
PrecisionRule parse_precision_rule(const std::string& text);

/// A rule as its parser reads it.
std::string spelling(const PlacementRule& rule);
std::string spelling(const OffloadRule& rule);
std::string spelling(const PrecisionRule& rule);

}  // namespace spanlight
