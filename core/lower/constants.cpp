#include "core/lower/constants.h"

#include "core/lower/lowering.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// Joins the definitions of many constants into one graph for the host, where they share their common parts.
class Definitions {
 public:
  explicit Definitions(NodeIds& ids) : builder_(ids) {}

  /// The constant's value, in whatever layout.
  Value add(const Node& constant) {
    if (!constant.definition) return copy(constant);
    const NodeId root = constant.definition->outputs()[0].node;
    if (!copies_.contains(root)) {
      for (const NodePtr& part : constant.definition->nodes()) add(*part);
    }
    return copies_[constant.id] = copies_.at(root);
  }

  Graph finish(std::vector<Value> outputs) const { return builder_.finish(std::move(outputs)); }

 private:
  Value copy(const Node& original) {
    if (const auto known = copies_.find(original.id); known != copies_.end()) return known->second;
    Node node = original;
    node.results[0].type.layout = {};
    builder_.stamp({original.spans, VirtualDevice::host(), {}});
    for (Value& input : node.inputs) {
      input = copies_.at(input.node);
      if (node.is("mul")) input = in_memory(input);
    }
    return copies_[original.id] = builder_.add(original.op_name(), std::move(node)).value();
  }

  /// Each calibrated layer multiplies by numbers of its own. As literals they would need a kernel each, where
  /// from memory one serves all layers of a shape.
  Value in_memory(Value factor) {
    const Node& literal = builder_.producer(factor);
    const DType dtype = literal.type().dtype;
    const bool is_exact_as_double = dtype == DType::Float32 || dtype == DType::Int32;
    if (!literal.is("constant") || !literal.uniform_value() || !is_exact_as_double) return factor;
    const double number = literal.uniform_value()->number();
    const auto load = [=] { return Tensor::from_values(dtype, {}, {number}); };
    return builder_.weight("factor",
                           std::make_shared<StoredTensor>(cat("factor ", literal.type().dtype, ' ', number),
                                                          literal.type(), load));
  }

  Builder builder_;
  std::unordered_map<NodeId, Value> copies_;
};

}  // namespace

ConstantPlan plan_constants(const Graph& graph, const Origins& origins, const Target& host, Constants known) {
  ConstantPlan plan{.known = std::move(known)};
  const ModelOptions options;
  const Machine machine{host};
  LoweringContext context{{origins, options, NodeIds(graph)}, machine};
  Definitions definitions(context.ids);
  std::vector<Value> outputs;
  std::vector<Layout> layouts;
  for (const Node* node : graph.all_nodes()) {
    if (!is_computed_constant(*node) || plan.known.contains(node->id)) continue;
    plan.computed.push_back(node);
    outputs.push_back(definitions.add(*node));
    layouts.push_back(node->type().layout);
  }
  if (outputs.empty()) return plan;
  const Graph laid_out = choose_layouts_to_pack(definitions.finish(outputs), context, layouts);
  plan.graph = std::make_shared<const Graph>(fuse(laid_out, context));
  return plan;
}

}  // namespace spanlight
