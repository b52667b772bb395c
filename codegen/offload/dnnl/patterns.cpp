#include "codegen/offload/dnnl/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "core/support/text.h"

namespace spanlight {
namespace {

/// DNNL_MAX_NDIMS
constexpr int64_t kMostAxes = 12;

constexpr std::array<OpName, 8> kActivations{"relu", "clamp",   "leaky_relu", "gelu",
                                             "silu", "sigmoid", "tanh",       "hardswish"};

#if defined(__x86_64__)
bool host_has_vnni() { return __builtin_cpu_supports("avx512vnni") || __builtin_cpu_supports("avxvnni"); }
bool host_has_avx512() { return __builtin_cpu_supports("avx512bw"); }
#else
bool host_has_vnni() { return false; }
bool host_has_avx512() { return false; }
#endif

/// Why oneDNN cannot multiply a node's dtypes on this host; empty where it can.
std::string reason_to_refuse_dtypes(const Graph& graph, const Node& node) {
  using enum DType;
  const DType left = graph.type(node.inputs[0]).dtype;
  const DType right = graph.type(node.inputs[1]).dtype;
  if (right == Int8 && node.type().dtype == Int32)
    return host_has_vnni() ? "" : "oneDNN's sums of int8 would saturate on a processor without VNNI";
  if (left != right)
    return cat("oneDNN is given no product of ", torch_name(left), " and ", torch_name(right));
  if (left == BFloat16) return host_has_avx512() ? "" : "oneDNN's bfloat16 needs a processor with AVX-512";
  if (left == Float32) return {};
  return cat("oneDNN is given only float32, bfloat16 and quantized products, not ", torch_name(left));
}

/// Why oneDNN cannot run a convolution or product; empty where it can.
std::string reason_to_refuse(const Graph& graph, const Node& node) {
  const TensorType& type = node.type();
  if (std::string reason = reason_to_refuse_dtypes(graph, node); !reason.empty()) return reason;
  if (type.rank() > kMostAxes) return cat("oneDNN takes at most ", kMostAxes, " axes");
  const auto is_empty = [&](Value input) { return graph.type(input).elements() == 0; };
  if (type.elements() == 0 || std::any_of(node.inputs.begin(), node.inputs.end(), is_empty))
    return "oneDNN is given no empty tensors";
  return {};
}

PatternLink anchor(OpName op, size_t operands) {
  return [=](const Graph& graph, const Node& node, const Node* /*previous*/) {
    return node.is(op) && node.inputs.size() == operands && reason_to_refuse(graph, node).empty();
  };
}

/// What `node` adds to the result of `previous` without changing its shape; null for any other node.
const TensorType* addend(const Graph& graph, const Node& node, const Node& previous) {
  if (!node.is("add") || node.inputs[0] == node.inputs[1] || node.type().shape != previous.type().shape)
    return nullptr;
  return &graph.type(node.inputs[node.inputs[0] == previous.value() ? 1 : 0]);
}

bool is_bias(const Graph& graph, const Node& node, const Node* previous) {
  const TensorType* bias = addend(graph, node, *previous);
  const int64_t columns = previous->type().shape.back();
  return bias && bias->rank() > 0 && bias->shape.back() == columns && bias->elements() == columns;
}

/// A convolution in a lower precision has its bias as an op of its own.
bool is_filter_bias(const Graph& graph, const Node& node, const Node* previous) {
  const TensorType* bias = addend(graph, node, *previous);
  return bias && previous->attributes.find("wide") && bias->shape == Shape{previous->type().shape[1], 1, 1};
}

bool is_sum(const Graph& graph, const Node& node, const Node* previous) {
  const TensorType* other = addend(graph, node, *previous);
  return other && other->shape == node.type().shape;
}

/// With AVX-512 oneDNN's exact gelu turns infinity into NaN. It takes a slope of 0 for its relu, which loses
/// NaN, and a bound of NaN would be ignored.
bool would_change_answer(const Node& node) {
  const auto is_nan = [](const NamedAttribute& bound) {
    return bound.value.is_number() && std::isnan(bound.value.number());
  };
  if (node.is("gelu")) return node.attributes["approximate"].text() != "tanh";
  if (node.is("clamp")) return std::any_of(node.attributes.begin(), node.attributes.end(), is_nan);
  return node.is("leaky_relu") && static_cast<float>(node.attributes["slope"].number()) == 0;
}

PatternLink activation(OpName op) {
  return [op](const Graph& /*graph*/, const Node& node, const Node* /*previous*/) {
    return node.is(op) && !would_change_answer(node);
  };
}

/// A post-op sees its operand unrounded, and so can stand only for an op on float32.
OffloadPattern extended(OffloadPattern pattern, std::string_view name, PatternLink link) {
  pattern.name += cat('_', name);
  pattern.links.emplace_back(
      [link = std::move(link)](const Graph& graph, const Node& node, const Node* previous) {
        return previous->type().dtype == DType::Float32 && link(graph, node, previous);
      });
  return pattern;
}

/// Each head with and without a sum, and each of those with and without an activation; longer ones first.
std::vector<OffloadPattern> all_patterns() {
  const OffloadPattern matmul{"dnnl.matmul", {anchor("matmul", 2)}};
  const OffloadPattern conv2d{"dnnl.conv2d", {anchor("conv2d", 2)}};
  std::vector<OffloadPattern> patterns;
  for (const OffloadPattern& head :
       {OffloadPattern{"dnnl.conv2d_bias", {anchor("conv2d", 3)}}, extended(conv2d, "bias", is_filter_bias),
        conv2d, extended(matmul, "bias", is_bias), matmul}) {
    for (const OffloadPattern& body : {extended(head, "sum", is_sum), head}) {
      for (const std::string_view op : kActivations) patterns.push_back(extended(body, op, activation(op)));
      patterns.push_back(body);
    }
  }
  return patterns;
}

std::string refusal(const Graph& graph, const Node& node) {
  const std::string_view op = node.op_name();
  if (op == "conv2d" || op == "matmul") return reason_to_refuse(graph, node);
  if (would_change_answer(node)) return cat("oneDNN's ", op, " gives another answer for NaN or infinity");
  const bool is_activation = std::ranges::find(kActivations, op) != kActivations.end();
  if ((op == "add" || is_activation) && node.type().dtype != DType::Float32)
    return cat("oneDNN takes ", op, " only on float32");
  if (op == "add")
    return "oneDNN adds only a bias or a tensor of the same shape, as the one reader of its own conv2d or "
           "matmul";
  if (is_activation) return cat("oneDNN takes ", op, " only as the one reader of its own conv2d or matmul");
  return cat("no pattern takes ", op);
}

}  // namespace

const PatternTable& dnnl_patterns() {
  static const PatternTable table{kDnnl, all_patterns(), refusal};
  return table;
}

BackendFunctions DnnlBackend::functions() { return {.patterns = dnnl_patterns}; }

}  // namespace spanlight
