#include "core/lower/widen_floats.h"

#include <algorithm>
#include <map>

#include "core/ir/state.h"
#include "core/lower/narrow_caches.h"
#include "core/ops/op.h"
#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

class Widener {
 public:
  Widener(const Graph& graph, PassContext& context, const ScopeRules& rules)
      : graph_(&graph), rules_(&rules), editor_(graph, context, [&context, &rules](const Graph& region) {
          return widen_floats(region, context, rules);
        }) {}

  Graph run() {
    for (const NodePtr& node : graph_->nodes()) {
      Node edited = *editor_.updated(node);
      if (const PrecisionRule* rule = rules_->precision(edited);
          rule && must_widen(edited, rule->precision)) {
        widen(edited, *rule);
      } else {
        for (Value& input : edited.inputs) input = as_saved(input);
      }
      editor_.keep(node, std::move(edited));
    }
    std::vector<Value> outputs = graph_->outputs();
    for (Value& output : outputs) output = as_saved(output);
    return editor_.finish(std::move(outputs));
  }

 private:
  bool is_widened(Value value) const { return editor_.builder().dtype(value) != graph_->type(value).dtype; }

  bool must_widen(const Node& node, Precision precision) const {
    const bool names_float = precision == Precision::Float32 || precision == Precision::BFloat16 ||
                             precision == Precision::Float16;
    if (!names_float || !node.op->type_rule) return false;
    // To widen a cache around each write would cost as much as it holds.
    if (writes_part(node) && graph_->producer(node.inputs[0]).is(kStateOp)) return false;
    // Moving elements rounds nothing, so a table stays as small as it was saved.
    if (node.op->op_class == OpClass::Movement && !node.is("arange"))
      return std::ranges::any_of(node.inputs, [&](Value input) { return is_widened(input); });
    const auto is_other_float = [&](DType dtype) {
      return is_float(dtype) && dtype != DType::Float32 && torch_name(dtype) != to_string(precision);
    };
    // A scale's dtype is part of how the file rounds.
    if (node.is("quantize") || node.is("dequantize")) return false;
    return is_other_float(node.type().dtype) || std::ranges::any_of(node.inputs, [&](Value input) {
             return is_other_float(graph_->type(input).dtype);
           });
  }

  void widen(Node& node, const PrecisionRule& rule) {
    Builder& builder = editor_.builder();
    node.precision = rule.precision;
    explain(node, cat(rule, " has it compute in float32"));
    builder.stamp(stamp_of(node));
    std::vector<TensorType> operands;
    for (Value& input : node.inputs) {
      if (is_float(builder.dtype(input))) input = converted(input, DType::Float32);
      operands.push_back(builder.type(input));
    }
    if (const Attribute* dtype = node.attributes.find("dtype"); dtype && is_float(dtype->dtype()))
      node.attributes.set("dtype", DType::Float32);
    node.results[0].type = result_type(*node.op, {operands, node.attributes});
  }

  Value as_saved(Value value) {
    if (!is_widened(value)) return value;
    Builder& builder = editor_.builder();
    builder.stamp(stamp_of(builder.producer(value)));
    return converted(value, graph_->type(value).dtype);
  }

  Value converted(Value value, DType dtype) {
    Builder& builder = editor_.builder();
    if (builder.dtype(value) == dtype) return value;
    const Node& producer = builder.producer(value);
    if (producer.is("constant") && producer.uniform_value())
      return builder.literal(*producer.uniform_value(), dtype);
    const auto [cast, is_new] = casts_.try_emplace({value, to_string(builder.stamp().device)});
    if (is_new) {
      cast->second = builder.cast(value, dtype);
      const Result& result = producer.results[value.index];
      if (dtype != DType::Float32) builder.describe(cast->second, result.equals, result.labels);
    }
    return cast->second;
  }

  const Graph* graph_;
  const ScopeRules* rules_;
  GraphEditor editor_;
  /// By operand and device. A value is converted in one direction only.
  std::map<std::pair<Value, std::string>, Value> casts_;
};

}  // namespace

Graph widen_floats(const Graph& graph, PassContext& context, const ScopeRules& rules) {
  return Widener(graph, context, rules).run();
}

}  // namespace spanlight
