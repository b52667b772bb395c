// Lets a scatter write into its first operand, where nothing reads that afterwards. The IR stays functional:
// only the kernel's plan says so.
#include <algorithm>
#include <unordered_set>

#include "core/ir/state.h"
#include "core/lower/lowering.h"
#include "core/passes/graph_editor.h"
#include "core/runtime/in_place.h"
#include "core/runtime/plan.h"

namespace spanlight {
namespace {

using Kind = PlanStep::Kind;

/// Who holds the memory of each value of a plan, and until when.
class Lifetimes {
 public:
  Lifetimes(const Graph& graph, const std::vector<PlanStep>& steps) {
    for (size_t index = 0; index < steps.size(); ++index) {
      const PlanStep& step = steps[index];
      for (const Value operand : step.operands) last_reads_[base_of(operand)] = index;
      if (step.kind == Kind::Kernel || step.kind == Kind::Copy || step.node->is(kStateOp)) {
        own_.insert(step.node->value());
      } else if (step.kind == Kind::View) {
        bases_.emplace(step.node->value(), base_of(step.operands[0]));
      } else if (step.kind == Kind::Foreign) {
        // LibTorch may give a view of an operand.
        for (const Value operand : step.operands) own_.erase(base_of(operand));
      }
    }
    for (const Value output : graph.outputs()) own_.erase(base_of(output));
  }

  /// Whether the step numbered `index` is the last to need the value's memory, and reads it only there.
  bool ends_with(const Graph& graph, const Group& kernel, size_t index, Value value) const {
    const Value base = base_of(value);
    int64_t reads = 0;
    for (const NodeId id : kernel.nodes)
      reads += std::ranges::count(graph[id].inputs, base, [&](Value input) { return base_of(input); });
    return own_.contains(base) && last_reads_.at(base) == index && reads == 1;
  }

 private:
  Value base_of(Value value) const {
    const auto found = bases_.find(value);
    return found == bases_.end() ? value : found->second;
  }

  std::unordered_map<Value, Value> bases_;
  std::unordered_map<Value, size_t> last_reads_;
  /// Those that are neither the caller's, nor a weight, nor a library's.
  std::unordered_set<Value> own_;
};

bool is_scatter(const Graph& graph, const Group& group) {
  return group.plan.kind == KernelKind::Scatter &&
         graph.type(graph[group.plan.anchor].inputs[1]).elements() > 0;
}

std::vector<Group> groups_in_place(const Graph& graph) {
  std::vector<Group> groups = graph.groups();
  if (std::ranges::none_of(groups, [&](const Group& group) { return is_scatter(graph, group); }))
    return groups;
  const std::vector<PlanStep> steps = make_plan(graph).steps;
  const Lifetimes lifetimes(graph, steps);
  for (size_t index = 0; index < steps.size(); ++index) {
    const PlanStep& step = steps[index];
    if (step.group == nullptr || !is_scatter(graph, *step.group)) continue;
    const Value whole = step.node->inputs[0];
    if (!same_arrangement(graph.type(whole), step.node->type()) ||
        !lifetimes.ends_with(graph, *step.group, index, whole))
      continue;
    Group& group = groups[step.group - graph.groups().data()];
    group.plan.choices[kInPlaceChoice] = {1};
    group.name.insert(0, "in_place_");
  }
  return groups;
}

}  // namespace

Graph write_in_place(const Graph& graph, LoweringContext& context) {
  Graph result = with_regions_edited(graph, context,
                                     [&](const Graph& region) { return write_in_place(region, context); });
  result.set_groups(groups_in_place(graph));
  return result;
}

}  // namespace spanlight
