#include "core/ops/precisions.h"

#include <algorithm>

#include "core/ops/op.h"

namespace spanlight {
namespace {

std::string precision_of_product(const Graph& graph, const Node& product) {
  if (rounds_to_tf32(product)) return to_string(Precision::Tf32);
  if (product.is("packed_matmul"))
    return to_string(product.attributes["bits"].integer() == 4 ? Precision::W4 : Precision::W8);
  const DType left = graph.type(product.inputs[0]).dtype;
  const DType right = graph.type(product.inputs[1]).dtype;
  // A cache is held in 16 bits, and widened as it is read.
  const bool reads_cache = left == DType::Float32 && is_float(right) &&
                           graph.type(product.inputs[1]).rank() > 2 && product.is("matmul") &&
                           !graph.producer(product.inputs[1]).is("constant");
  if (reads_cache) return torch_name(left);
  return right == DType::Int8 && is_float(left) ? to_string(Precision::W8) : torch_name(right);
}

}  // namespace

std::string precision_of(const Graph& graph, const Node& node) {
  if (node.op->op_class == OpClass::Contraction) return precision_of_product(graph, node);
  std::vector<DType> dtypes;
  for (const Result& result : node.results) dtypes.push_back(result.type.dtype);
  for (const Value input : node.inputs) dtypes.push_back(graph.type(input).dtype);
  const bool holds_codes = node.precision == Precision::Int8 && std::ranges::count(dtypes, DType::UInt8) > 0;
  if (holds_codes || node.is("quantize") || node.is("dequantize")) return to_string(Precision::Int8);
  const auto width = [](DType dtype) { return is_float(dtype) ? size_of(dtype) : INT64_MAX; };
  return torch_name(dtypes.empty() ? DType::Bool : std::ranges::min(dtypes, {}, width));
}

std::string precision_of(const Graph& graph, const Group& kernel) {
  const Node* leader = &graph[kernel.plan.anchor];
  int64_t most_work = 0;
  for (const NodeId id : kernel.nodes) {
    const Node& node = graph[id];
    if (node.op->op_class != OpClass::Contraction || flops(graph, node) <= most_work) continue;
    leader = &node;
    most_work = flops(graph, node);
  }
  return precision_of(graph, *leader);
}

bool rounds_to_tf32(const Node& node) {
  return node.op->op_class == OpClass::Contraction && node.attributes.find("tf32") != nullptr;
}

bool is_conversion(const Graph& graph, const Node& node) {
  if (!node.is("cast")) return node.is("quantize") || node.is("dequantize");
  return is_float(node.type().dtype) && is_float(graph.type(node.inputs[0]).dtype);
}

}  // namespace spanlight
