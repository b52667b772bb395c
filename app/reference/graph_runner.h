// Evaluates a graph of the IR with LibTorch, node by node, with no part of the code generators involved.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/tensor.h"

namespace spanlight {

enum class Evaluation : uint8_t {
  /// Each node's result is rounded to its dtype.
  AsTyped,
  /// Float64 stands in for float32. Narrower values are rounded as before.
  InFloat64,
  /// Not the result, but how far ties may move each of its elements. A tie is a float so near the border
  /// between two codes, or two 16-bit floats, that its own rounding error decides between them. The 16-bit
  /// weights of attention count too, since a kernel may round them before it divides by their total.
  Leeway,
};

/// For a graph with one output, and no control flow or opaque node: a kernel's body, or a constant. The
/// inputs and the result are row-major, whatever layouts the graph names. Throws where LibTorch cannot run an
/// op.
Tensor run_graph(const Graph& graph, const std::vector<Tensor>& inputs, Evaluation evaluation);

}  // namespace spanlight
