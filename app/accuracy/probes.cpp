#include "app/accuracy/probes.h"

#include <algorithm>
#include <unordered_set>

#include "app/verify/counterparts.h"
#include "core/ops/op.h"

namespace spanlight {
namespace {

/// Whether its result may be far larger than its operands.
bool may_overflow(const Node& node) {
  if (node.op->op_class == OpClass::Contraction) return true;
  return node.is("add") || node.is("sub") || node.is("mul") || node.is("div") || node.is("pow") ||
         node.is("exp") || node.is("cast") || node.is("sum");
}

/// Whether the kernel gives only a number for each row, such as a norm's variance or a scale. That is no
/// layer's result, and is judged with the kernel that reads it.
bool gives_statistic(const Graph& owner, const Group& kernel, Value result) {
  const TensorType& type = owner.type(result);
  const auto multiplies = [&](NodeId id) { return owner[id].op->op_class == OpClass::Contraction; };
  const bool is_pooled_image = type.rank() == 4 && type.shape[1] > 1 && type.shape[2] == 1;
  const bool has_one_channel = type.rank() == 0 || (type.shape.back() == 1 && !is_pooled_image);
  return has_one_channel && std::ranges::none_of(kernel.nodes, multiplies) &&
         std::ranges::count(owner.outputs(), result) == 0;
}

class ProbePlacer {
 public:
  ProbePlacer(const Graph& graph, const PlainValues& plain_values)
      : counterparts_(graph), plain_values_(plain_values) {
    for_each_step(graph, [&](const Graph& /*owner*/, const PlanStep& step) {
      if (step.kind != PlanStep::Kind::View) return;
      const Value holder = counterparts_.holder_of(step.node->value());
      if (counterparts_.of(holder) == step.node->results.data())
        named_views_.emplace(holder, step.node->value());
    });
    for_each_step(graph, [&](const Graph& owner, const PlanStep& step) {
      if (step.group != nullptr) add_kernel(owner, step);
    });
  }

  std::vector<Probe> probes;

 private:
  void add_kernel(const Graph& owner, const PlanStep& step) {
    for (const NodeId id : step.group->nodes) {
      const Node& node = owner[id];
      if (&node == step.node || node.type().dtype != DType::Float16 || !may_overflow(node)) continue;
      const std::optional<Value> root = plain_values_.find(owner, node.value());
      if (root && root != plain_values_.find(owner, step.node->value()))
        probes.push_back({&owner, step.group, node.value(), /*is_inner=*/true, {}, {}, true, root});
    }
    for (uint32_t index = 0; index < step.node->results.size(); ++index)
      probes.push_back(probe_of_result(owner, *step.group, step.node->value(index)));
  }

  Probe probe_of_result(const Graph& owner, const Group& kernel, Value value) {
    Probe probe{.owner = &owner, .kernel = &kernel, .value = value, .grid = grid_of(owner, value)};
    std::optional<Value> root = plain_values_.find(owner, value);
    if (const auto view = named_views_.find(value); !root && view != named_views_.end()) {
      root = plain_values_.find(owner, view->second);
      probe.view = owner.type(view->second);
    }
    probe.is_in_source = root.has_value();
    const TensorType& type = probe.type();
    const bool holds_numbers = is_native(type.dtype) && (is_float(type.dtype) || probe.grid);
    const bool is_comparable =
        holds_numbers && type.layout.panel == 0 && !gives_statistic(owner, kernel, value);
    if (root && is_comparable && roots_.insert(*root).second) probe.root = root;
    return probe;
  }

  Counterparts counterparts_;
  const PlainValues& plain_values_;
  /// By the result that each is a view of.
  std::unordered_map<Value, Value> named_views_;
  std::unordered_set<Value> roots_;
};

struct Sources {
  std::vector<size_t> probes;
  std::vector<size_t> inputs;
};

void add_some(std::vector<size_t>& known, const std::vector<size_t>& more) {
  constexpr size_t kMostSources = 4;
  for (const size_t source : more) {
    if (known.size() < kMostSources && std::ranges::count(known, source) == 0) known.push_back(source);
  }
}

}  // namespace

bool Probe::exceeds_float16() const {
  const Interval& reference_range = readings.accumulated.reference;
  // Adding a mask to a negative number overflows on purpose.
  const bool may_be_masked = is_inner && node().op->op_class != OpClass::Contraction;
  return reference_range.high > kLargestFloat16 || (!may_be_masked && reference_range.low < -kLargestFloat16);
}

std::vector<Probe> place_probes(const Graph& final_graph, const PlainValues& plain_values) {
  return ProbePlacer(final_graph, plain_values).probes;
}

void find_operands(const Graph& final_graph, std::vector<Probe>& probes) {
  std::unordered_map<Value, size_t> results;
  for (size_t index = 0; index < probes.size(); ++index) {
    if (!probes[index].is_inner) results.emplace(probes[index].value, index);
  }
  std::unordered_map<Value, Sources> sources;
  for (size_t index = 0; index < final_graph.inputs().size(); ++index)
    sources[{final_graph.inputs()[index]}].inputs = {index};
  for_each_step(final_graph, [&](const Graph& /*owner*/, const PlanStep& step) {
    Sources read;
    for (const Value operand : step.operands) {
      add_some(read.probes, sources[operand].probes);
      add_some(read.inputs, sources[operand].inputs);
    }
    for (uint32_t index = 0; index < step.node->results.size(); ++index) {
      Sources& given = sources[step.node->value(index)] = read;
      const auto found = results.find(step.node->value(index));
      if (found == results.end()) continue;
      Probe& probe = probes[found->second];
      probe.operands = read.probes;
      probe.operand_inputs = read.inputs;
      if (probe.is_compared()) given = {{found->second}, {}};
    }
  });
}

}  // namespace spanlight
