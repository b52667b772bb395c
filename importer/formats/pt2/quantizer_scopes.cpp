#include "importer/formats/pt2/quantizer_scopes.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "importer/formats/pt2/graph_reader.h"

namespace spanlight::formats {
namespace {

using Names = std::vector<std::string_view>;
using CallsByName = std::unordered_map<std::string_view, CallId>;

bool is_quantizer_op(const JsonValue& node) {
  return node["target"].raw().starts_with("torch.ops.quantized_decomposed.");
}

void collect_names(const JsonValue& argument, Names& names) {
  if (const JsonValue* name = name_in(argument)) {
    names.push_back(name->raw());
  } else if (const JsonValue* list = argument.find("as_tensors")) {
    for (const JsonValue& element : *list) names.push_back(element["name"].raw());
  }
}

struct Step {
  explicit Step(const JsonValue& json) : node(&json) {
    for (const JsonValue& input : json["inputs"]) collect_names(input["arg"], operands);
    for (const JsonValue& output : json["outputs"]) collect_names(output, results);
  }

  /// Takes the first call that one of `names` has, unless it has its own.
  void adopt(const Names& names, const CallsByName& calls) {
    if (call != kRootCall || !is_quantizer_op(*node)) return;
    const auto found =
        std::ranges::find_if(names, [&](std::string_view name) { return calls.contains(name); });
    if (found != names.end()) call = calls.at(*found);
  }

  void lend(const Names& names, CallsByName& calls) const {
    if (call == kRootCall) return;
    for (const std::string_view name : names) calls[name] = call;
  }

  const JsonValue* node;
  Names operands;
  Names results;
  CallId call = kRootCall;
};

}  // namespace

QuantizerScopes::QuantizerScopes(const JsonValue& graph, ModuleStacks& stacks) {
  const JsonValue& nodes = graph["nodes"];
  bool is_quantized = false;
  for (const JsonValue& node : nodes) is_quantized = is_quantized || is_quantizer_op(node);
  if (!is_quantized) return;
  std::vector<Step> steps;
  for (const JsonValue& node : nodes) steps.emplace_back(node);
  // The model's own ops come first, so that its layers are called in their order and its class is the root's.
  for (const bool of_quantizer : {false, true}) {
    for (Step& step : steps) {
      const JsonValue* stack = (*step.node)["metadata"].find("nn_module_stack");
      if (stack != nullptr && is_quantizer_op(*step.node) == of_quantizer)
        step.call = stacks.innermost_call(stack->text()).value_or(kRootCall);
    }
  }
  CallsByName readers;
  for (Step& step : std::views::reverse(steps)) {
    step.adopt(step.results, readers);
    step.lend(step.operands, readers);
  }
  CallsByName makers;
  for (Step& step : steps) {
    step.adopt(step.operands, makers);
    step.lend(step.results, makers);
    if (step.call == kRootCall || !is_quantizer_op(*step.node)) continue;
    nodes_.emplace(step.node, step.call);
    for (const std::string_view name : step.operands) operands_.emplace(name, step.call);
  }
}

std::optional<CallId> QuantizerScopes::call_of_node(const JsonValue& node) const {
  const auto found = nodes_.find(&node);
  return found == nodes_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<CallId> QuantizerScopes::call_of_input(std::string_view name) const {
  const auto found = operands_.find(name);
  return found == operands_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace spanlight::formats
