#include "ui/logic/charts/tensor_choices.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

void add_results(const Node& node, const std::string& title, std::vector<TensorChoice>& choices) {
  for (uint32_t index = 0; index < node.results.size(); ++index) {
    choices.push_back({.title = node.results.size() > 1 ? cat(title, ", result ", index) : title,
                       .value = node.value(index),
                       .needs_run = is_op(node),
                       .type = node.results[index].type.plain()});
  }
}

/// The result of an op's kernel and, where that is not the op's own, the op's as PyTorch has it.
void add_output(const Origins& origins, const StageIndex& stage, const StageIndex::Entry& entry,
                SpanNaming naming, std::vector<TensorChoice>& choices) {
  const Node& node = *entry.node;
  const Node& last = entry.group != nullptr ? *stage.find(entry.group->nodes.back())->node : node;
  const std::string maker = entry.group != nullptr ? "kernel " + entry.group->name : last.label();
  add_results(last, cat("Output of ", maker, ", after ", origins.name(last.home(), naming)), choices);
  if (&last != &node && !node.results.at(0).equals.empty())
    add_results(node, cat("LibTorch's value of ", node.results[0].equals, ", within the kernel"), choices);
}

void add_outputs(const Origins& origins, const StageIndex& stage, const Selection& selection,
                 const Coverage& coverage, SpanNaming naming, std::vector<TensorChoice>& choices) {
  if (const StageIndex::Entry* focused = selection.focused_in(stage)) {
    if (focused->is_op) add_output(origins, stage, *focused, naming, choices);
    return;
  }
  std::unordered_set<const Group*> listed;
  const std::vector<const StageIndex::Entry*> covered = coverage.entries_in(stage);
  for (const StageIndex::Entry* entry : covered | std::views::reverse) {
    if (choices.size() >= kMostChoices) return;
    if (!entry->is_op || entry->is_copy) continue;
    if (entry->group == nullptr || listed.insert(entry->group).second)
      add_output(origins, stage, *entry, naming, choices);
  }
}

/// An op stands for its module, unless that is the whole model, where it stands for the weights that it
/// reads.
void add_weights(const Origins& origins, const StageIndex* stage, const Selection& selection,
                 std::vector<TensorChoice>& choices) {
  const std::vector<Scope>& scopes = origins.scopes();
  std::vector<bool> chosen(scopes.size());
  for (const ScopeId scope : selection.scopes) chosen[scope.value] = true;
  for (const CallId call : selection.calls) chosen[origins[call].scope.value] = true;
  for (size_t index = 1; index < scopes.size(); ++index)
    chosen[index] = chosen[index] || chosen[scopes[index].parent.value];
  std::unordered_set<std::string_view> named;
  for (const SpanId span : selection.spans) {
    named.insert(origins[span].source);
    if (origins[span].scope != kRootScope) chosen[origins[span].scope.value] = true;
  }
  if (const StageIndex::Entry* focused = stage != nullptr ? selection.focused_in(*stage) : nullptr) {
    for (const Value input : focused->node->inputs) {
      for (const SpanId span : focused->graph->producer(input).spans) named.insert(origins[span].source);
    }
  }
  const size_t most = choices.size() + kMostChoices;
  for (size_t index = 0; index < scopes.size(); ++index) {
    if (!chosen[index] && named.empty()) continue;
    for (const Parameter& parameter : scopes[index].parameters) {
      if (choices.size() == most) return;
      if (chosen[index] || named.contains(parameter.name))
        choices.push_back(
            {.title = parameter.name, .parameter = parameter.name, .type = parameter.type.plain()});
    }
  }
}

}  // namespace

std::vector<TensorChoice> tensor_choices(const Origins& origins, const StageIndex* final_stage,
                                         const Selection& selection, const Coverage& coverage,
                                         SpanNaming naming) {
  std::vector<TensorChoice> choices;
  if (selection.empty()) return choices;
  if (final_stage != nullptr) add_outputs(origins, *final_stage, selection, coverage, naming, choices);
  add_weights(origins, final_stage, selection, choices);
  if (final_stage == nullptr) return choices;
  for (const NodeId id : final_stage->graph().inputs()) {
    const Node& input = final_stage->graph()[id];
    if (coverage.covers(input)) add_results(input, "Input " + origins[input.home()].source, choices);
  }
  return choices;
}

SliceWindow first_window(const Shape& shape) {
  constexpr int64_t kSide = 64;
  SliceWindow window{.rows = kSide, .columns = kSide};
  Axes axes(shape.size());
  std::ranges::generate(axes, [next = 0]() mutable { return next++; });
  std::ranges::stable_sort(axes, {}, [&](int64_t axis) { return shape[axis] != 1; });
  if (axes.size() >= 2)
    std::tie(window.row_axis, window.column_axis) = std::minmax(axes.back(), axes[axes.size() - 2]);
  return window;
}

std::vector<std::pair<std::string, std::string>> tensor_facts(const TensorReport& report) {
  constexpr int kDigits = 5;
  const int64_t elements = report.type.elements();
  const auto figure = [&](double value) {
    return elements > report.nans + report.infinities ? number_text(value, kDigits) : "none";
  };
  return {{"Shape", shape_text({DType::Float32, report.type.shape, {}})},
          {"Type", cat(torch_name(report.type.dtype), " · ",
                       quantity_text(static_cast<double>(report.type.bytes()), "B"))},
          {"Minimum", figure(report.minimum)},
          {"Maximum", figure(report.maximum)},
          {"Mean", figure(report.mean)},
          {"Deviation", figure(report.deviation)},
          {"Zeros", cat(report.zeros, " · ",
                        share_text(static_cast<double>(report.zeros), static_cast<double>(elements)))},
          {"Not finite", report.nans + report.infinities == 0
                             ? "none"
                             : cat(report.nans, " NaN, ", report.infinities, " infinite")}};
}

Figure tensor_figure(const TensorReport& report) {
  return histogram_figure(
      report.histogram, report.minimum, report.maximum, [](double value) { return number_text(value, 4); },
      "value");
}

}  // namespace spanlight::ui
