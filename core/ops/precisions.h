// What a node or a kernel really computes in. It follows from the types, and so holds whatever a rule asked
// for.
#pragma once

#include <string>

#include "core/ir/op_definition.h"

namespace spanlight {

/// For a product, the name of the Precision that its operands amount to. For any other node, the dtype of the
/// narrowest float or quantized value that it reads or gives, or else that of its result: `bfloat16`,
/// `int64`.
std::string precision_of(const Graph& graph, const Node& node);
/// That of its product with the most work, or else of its anchor.
std::string precision_of(const Graph& graph, const Group& kernel);

/// Whether it is a product that rounds its operands to TF32.
bool rounds_to_tf32(const Node& node);

/// Whether it only changes how numbers are held: a cast between floats, a `quantize` or a `dequantize`.
bool is_conversion(const Graph& graph, const Node& node);

}  // namespace spanlight
