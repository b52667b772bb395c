#include "core/lower/lowerable_products.h"

#include <algorithm>

#include "core/lower/quantize_operands.h"
#include "core/ops/op.h"
#include "core/ops/window.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

using enum Precision;

/// The first `op` that a value comes from, depth first, through a few elementwise ops and reshapes.
const Node* source_of(const Graph& graph, Value value, OpName op, int steps = 8) {
  const Node& node = graph.producer(value);
  if (node.is(op)) return &node;
  if (steps == 0 || (node.op->op_class != OpClass::Elementwise && !node.is("reshape"))) return nullptr;
  for (const Value input : node.inputs) {
    if (const Node* source = source_of(graph, input, op, steps - 1)) return source;
  }
  return nullptr;
}

}  // namespace

bool is_sixteen_bits(Precision precision) { return precision == BFloat16 || precision == Float16; }

std::unordered_set<NodeId> constants_of(const Graph& graph) {
  std::unordered_set<NodeId> constants;
  for (const NodePtr& node : graph.nodes()) {
    const auto is_constant = [&](Value input) { return constants.contains(input.node); };
    if (node->is("constant") || (node->op->type_rule && std::ranges::all_of(node->inputs, is_constant)))
      constants.insert(node->id);
  }
  return constants;
}

std::unordered_set<NodeId> products_of_attention(const Graph& graph) {
  std::unordered_set<NodeId> products;
  for (const NodePtr& node : graph.nodes()) {
    const Node* softmax = node->is("matmul") ? source_of(graph, node->inputs[0], "softmax") : nullptr;
    if (const Node* scores = softmax ? source_of(graph, softmax->inputs[0], "matmul") : nullptr)
      products.insert({scores->id, node->id});
  }
  return products;
}

std::string refusal_of(const Graph& graph, const Node& product, Precision precision, bool has_weight) {
  const TensorType& right = graph.type(product.inputs[1]);
  if (!is_float(graph.type(product.inputs[0]).dtype) || !is_float(right.dtype))
    return "the file has it in integers";
  if (right.elements() == 0 || product.type().elements() == 0) return "it is empty";
  const bool is_convolution = product.is("conv2d");
  if (is_window(graph, product))
    return cat("a ", right.shape[1] == 1 ? "depthwise convolution" : "convolution of narrow groups",
               " sums too few terms to gain");
  if (precision == Tf32) {
    if (product.device.is_host()) return "only a GPU's tensor cores gain by it";
    const bool is_plain =
        graph.type(product.inputs[0]).dtype == DType::Float32 && right.dtype == DType::Float32;
    return is_plain ? "" : "its operands are not float32";
  }
  const int64_t groups = is_convolution ? product.attributes["groups"].integer() : 1;
  if (!has_wide_groups(right.shape, groups) && (precision == BFloat16 || precision == Int8))
    return "a group needs 24, 32, 40 or more filters in steps of 8, and a multiple of 4 channels";
  const bool has_odd_sum = !is_convolution && right.shape.end()[-2] % 2 != 0;
  if (precision == BFloat16 && !has_weight && has_odd_sum && product.device.is_host())
    return "padding both operands to pairs on every run would take longer than it saves";
  if (is_sixteen_bits(precision)) return {};
  if (!has_weight) return "its second operand is no weight";
  if (is_convolution && precision != Int8)
    return "a convolution reads each weight many times, and would not gain";
  const int64_t terms = is_convolution ? right.elements() / right.shape[0] : right.shape.end()[-2];
  if (precision == Int8 && terms > kLongestIntegerSum)
    return cat("a sum of ", terms, " terms could overflow int32");
  if (precision == W4 && right.rank() != 2) return "its weight is a batch of matrices";
  if (precision == W4 && four_bit_group(terms) == 0) return cat("its ", terms, " rows make no whole groups");
  return {};
}

}  // namespace spanlight
