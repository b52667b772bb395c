#include "core/runtime/step_profile.h"

#include <algorithm>

#include "core/ir/state.h"
#include "core/ir/view.h"
#include "core/ops/builder.h"
#include "core/ops/conv3d.h"
#include "core/ops/cost.h"
#include "core/ops/gather_matmul.h"
#include "core/ops/pairing.h"
#include "core/ops/precisions.h"
#include "core/ops/window.h"
#include "core/ops/winograd.h"
#include "core/runtime/in_place.h"

namespace spanlight {
namespace {

int64_t known_bytes(const TensorType& type) { return type.is_static() ? type.bytes() : 0; }

/// A gather or a slice reads only what it gives, Winograd's method only the transformed filters, and a
/// mixture of experts only those that its rows can pick.
int64_t bytes_read(const Graph& graph, const Node& node, Value operand) {
  if (std::ranges::count(node.inputs, operand) == 0) return 0;
  if ((node.is("gather") || node.is("slice")) && node.inputs[0] == operand) return node.type().bytes();
  if (node.is("conv2d") && winograd_tile(node.attributes) > 0 && node.inputs[1] == operand) return 0;
  if (node.is(kGatherMatmul) && node.inputs[1] == operand)
    return picked_share(graph, node, graph.type(operand).bytes());
  return known_bytes(graph.type(operand));
}

int64_t bytes_read(const Graph& graph, const Group& kernel, Value operand) {
  if (writes_in_place(kernel.plan) && graph[kernel.plan.anchor].inputs[0] == operand) return 0;
  int64_t read = 0;
  for (const NodeId id : kernel.nodes) read += bytes_read(graph, graph[id], operand);
  return std::min(read, known_bytes(graph.type(operand)));
}

/// Whether the value lies in memory that the run before has left, and so is as far away as an input.
bool is_input_or_state(const Graph& graph, Value value) {
  const Node* node = &graph.producer(value);
  if (node->is("input")) return true;
  while (is_view(graph, *node)) node = &graph.producer(node->inputs[0]);
  return (node->is("scatter") ? graph.producer(node->inputs[0]) : *node).is(kStateOp);
}

/// A depthwise convolution is none: it has no micro-kernel, and no precision makes it faster.
bool is_product(const Graph& graph, const Node& node) {
  return node.op->op_class == OpClass::Contraction && !is_window(graph, node);
}

std::string kind_of(const Graph& graph, const Group& kernel) {
  const auto has = [&](const auto& holds) {
    return std::ranges::any_of(kernel.nodes, [&](NodeId id) { return holds(graph[id]); });
  };
  const auto computes = [](const Node& node) {
    return node.op->op_class != OpClass::Movement && !node.is("relayout");
  };
  if (!has(computes)) {
    const auto is_more_than_layout = [](const Node& node) {
      return !node.is("relayout") && !node.is("transpose") && !node.is("reshape");
    };
    return has(is_more_than_layout) ? "copy" : "layout";
  }
  if (kernel.plan.kind == KernelKind::Attention) return "attention";
  const auto rank = [&](NodeId id) {
    const OpClass op_class = graph[id].op->op_class;
    const bool is_map = op_class == OpClass::Elementwise || op_class == OpClass::Movement;
    return std::pair(!is_map, estimated_cost(graph, graph[id]));
  };
  const Node& chief = graph[std::ranges::max(kernel.nodes, {}, rank)];
  if (chief.is("opaque") && chief.attributes.find(kReplacedFlops) == nullptr) return "fallback";
  if (chief.is("conv2d") || chief.is(kConv3d))
    return is_window(graph, chief) ? "depthwise convolution" : "convolution";
  return chief.is("packed_matmul") || chief.is(kGatherMatmul) ? "matmul" : chief.label();
}

int64_t weight_elements(const Graph& graph, const Node& product) {
  const Value weight = product.inputs[1];
  if (!graph.producer(weight).is("constant")) return 0;
  if (product.is(kGatherMatmul)) return picked_share(graph, product, graph.type(weight).elements());
  const int64_t codes_in_word = product.is("packed_matmul") ? 32 / product.attributes["bits"].integer() : 1;
  return graph.type(weight).elements() * codes_in_word;
}

/// The additions of pairs take no time of the multipliers, whose peak is the one measured.
int64_t flops_on_multipliers(const Graph& graph, const Node& product) {
  const int64_t performed = performed_flops(graph, product);
  if (!is_paired(product)) return performed;
  const BalanceParts parts = balance_parts(graph.type(product.inputs[1]).shape);
  return performed / parts.depth * (parts.depth - parts.pairs());
}

KernelWork work_of(const Graph& graph, const Group& kernel) {
  KernelWork work{.kind = kind_of(graph, kernel), .is_map = kernel.plan.kind == KernelKind::Map};
  for (const NodeId id : kernel.nodes) {
    const Node& node = graph[id];
    if (is_product(graph, node) || node.is("opaque")) {
      work.product_flops += flops_on_multipliers(graph, node);
      work.direct_flops += flops(graph, node);
      if (!node.is("opaque")) work.weight_elements += weight_elements(graph, node);
    } else if (node.op->op_class != OpClass::Movement) {
      work.other_cost += arithmetic_cost(graph, node);
    }
  }
  return work;
}

}  // namespace

KernelProfile describe_kernel(const Graph& graph, const PlanStep& step, const Artifact& artifact) {
  const Node& last = *step.node;
  KernelProfile kernel{.name = step.group->name,
                       .device = to_string(last.device),
                       .backend = last.backend,
                       .nodes = step.group->nodes,
                       .spans = spans_of(graph, *step.group),
                       .shares = share_by_cost(graph, step.group->nodes),
                       .precision = precision_of(graph, *step.group),
                       .work = work_of(graph, *step.group)};
  if (last.backend != kNative) {
    kernel.instructions = to_string(last.backend);
  } else if (const auto number = artifact.kernel_numbers.find(step.group);
             number != artifact.kernel_numbers.end()) {
    kernel.instructions = artifact.kernels[number->second].source.plan.instructions;
  }
  for (const NodeId id : kernel.nodes) {
    kernel.flops += performed_flops(graph, graph[id]);
    kernel.ops.push_back(graph[id].label());
  }
  const bool is_whole_model = &graph == artifact.graph.get();
  for (const Value operand : step.operands) {
    const int64_t bytes = bytes_read(graph, *step.group, operand);
    kernel.bytes += bytes;
    if (graph.producer(operand).is("constant")) kernel.weight_bytes += bytes;
    if (is_whole_model && is_input_or_state(graph, operand)) kernel.work.io_bytes += bytes;
    kernel.operand_types.push_back(to_string(graph.type(operand).plain()));
  }
  for (const Result& result : last.results) {
    kernel.bytes += known_bytes(shared_operand(step) ? graph.type(last.inputs[1]) : result.type);
    kernel.result_types.push_back(to_string(result.type.plain()));
  }
  if (is_whole_model && !shared_operand(step) && std::ranges::count(graph.outputs(), last.value()) > 0)
    kernel.work.io_bytes += known_bytes(last.type());
  return kernel;
}

CopyProfile describe_copy(const Graph& graph, const Node& copy) {
  const Node& source = graph.producer(copy.inputs[0]);
  return {.node = copy.id,
          .from = to_string(source.device),
          .to = to_string(copy.device),
          .spans = copy.spans,
          .bytes = copy.type().bytes(),
          .source = source.home()};
}

}  // namespace spanlight
