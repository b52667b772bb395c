#include "core/lower/constants.h"

#include "core/lower/lowering.h"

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
    for (Value& input : node.inputs) input = copies_.at(input.node);
    builder_.stamp({original.spans, VirtualDevice::host(), {}});
    return copies_[original.id] = builder_.add(original.op_name(), std::move(node)).value();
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
