#include "app/tensors/tensor_lookup.h"

#include <algorithm>

#include "app/tensors/tensor_values.h"
#include "core/ir/state.h"
#include "core/ir/view.h"

namespace spanlight {

Tensor load_parameter(const SourceModel& model, const std::string& name) {
  for (const SourceValue& value : model.values) {
    if (value.weight && value.name == name) return value.weight->load();
  }
  fail("The model has no parameter or buffer '", name, "'.");
}

Tensor evaluate_constant(const Node& constant, const Origins& origins, const ProgramOptions& options) {
  if (constant.weight && constant.type() == constant.weight->type) return constant.weight->load();
  Node on_host = constant;
  on_host.device = VirtualDevice::host();
  const auto graph = std::make_shared<Graph>();
  graph->set_outputs({graph->add(std::make_shared<Node>(std::move(on_host))).value()});
  Tensor value = load_program(graph, origins, options)->run({}).at(0);
  value.type = constant.type();
  return value;
}

std::optional<FoundNode> find_node(const Graph& graph, const std::function<bool(const Node&)>& is_sought) {
  for (const NodePtr& node : graph.nodes()) {
    if (is_sought(*node)) return FoundNode{&graph, node.get()};
    for (const auto& region : node->regions) {
      if (const auto found = find_node(*region, is_sought)) return found;
    }
  }
  return std::nullopt;
}

std::optional<Tensor> capture(Program& program, const std::vector<Tensor>& inputs, const FoundNode& found,
                              uint32_t result, const std::function<Tensor(const Node&)>& constant_value) {
  const Graph& model = program.graph();
  const Graph& graph = *found.graph;
  const Value sought = found.node->value(result);
  if (const auto output = std::ranges::find(model.outputs(), sought); output != model.outputs().end())
    return row_major(program.run(inputs).at(output - model.outputs().begin()));

  const auto kernels = graph.groups_by_node();
  Value held = sought;
  const auto passes_on = [&](const Node& node) { return node.is(kStateOp) || is_view(graph, node); };
  while (!kernels.contains(held.node) && passes_on(graph.producer(held)))
    held = graph.producer(held).inputs[0];
  const auto as_sought = [&](Tensor tensor) {
    if (held != sought) tensor.type = graph.type(sought);
    return row_major(tensor);
  };
  if (graph.producer(held).is("constant")) return as_sought(constant_value(graph.producer(held)));
  if (const auto input = std::ranges::find(model.inputs(), held.node); input != model.inputs().end())
    return as_sought(inputs.at(input - model.inputs().begin()));
  const bool is_inner = kernels.contains(held.node) && kernels.at(held.node)->nodes.back() != held.node;
  if (is_inner) return std::nullopt;

  std::optional<Tensor> captured;
  program.run(inputs, [&](const Graph&, const PlanStep& step, std::span<const Tensor> results, double) {
    if (step.node->id == held.node) captured = program.on_host(step, results[held.index]).clone();
  });
  return captured ? std::optional(as_sought(*captured)) : std::nullopt;
}

}  // namespace spanlight
