// Tells which numbers the codes of a quantized value stand for.
#pragma once

#include <optional>

#include "core/ir/graph.h"
#include "core/ir/tensor.h"

namespace spanlight {

/// A code stands for (code - zero_point) * scale.
struct CodeGrid {
  double scale = 1;
  int64_t zero_point = 0;

  /// In float32.
  Tensor numbers_of(const Tensor& codes) const;
};

/// The `quantize` that has made a value's elements, through any ops that only move or pick them. Null where
/// there is none.
const Node* quantizer_of(const Graph& graph, Value value);

/// Absent where the value holds no codes, or their scale is not one number that is known before the run.
std::optional<CodeGrid> grid_of(const Graph& graph, Value value);

}  // namespace spanlight
