#include "app/session/source_stage.h"

#include <algorithm>
#include <functional>

#include "core/ops/builder.h"
#include "core/runtime/foreign.h"

namespace spanlight {
namespace {

/// Replaces each Operand within `attribute`.
Attribute map_operands(const Attribute& attribute, const std::function<Operand(Operand)>& change) {
  if (const auto* operand = attribute.get_if<Operand>()) return change(*operand);
  if (!attribute.get_if<Attribute::List>()) return attribute;
  Attribute::List list;
  for (const Attribute& item : attribute.list()) list.push_back(map_operands(item, change));
  return list;
}

std::vector<Operand> operands_in(const Attribute& attribute) {
  std::vector<Operand> operands;
  map_operands(attribute, [&](Operand operand) { return operands.emplace_back(operand); });
  return operands;
}

class SourceStage {
 public:
  SourceStage(const SourceModel& model, const Graph* imported) : model_(&model) {
    if (!imported) return;
    for (const Node* node : imported->all_nodes()) {
      for (const Result& result : node->results) converted_.emplace(result.equals, &result);
    }
  }

  Graph build() {
    Level level{Builder(ids_)};
    for (const SourceInput& input : model_->inputs) resolve(level, input.value, {});
    return add_block(level, *model_->body, {});
  }

 private:
  /// One graph in the making. A region may not read outer values, so it gets them as inputs.
  struct Level {
    Builder builder;
    std::unordered_map<uint32_t, Value> values;
    std::vector<Operand> captured;
  };

  Result result_of(Operand operand) const {
    const SourceValue& value = model_->values.at(operand.index);
    if (value.weight) return {value.weight->type, value.name, {}};
    if (const auto found = converted_.find(value.name); found != converted_.end()) return *found->second;
    if (!value.type) return {{DType::Float32, {kUnknownDim}, {}}, value.name, {"unknown"}};
    Result result{{value.type->dtype, {}, {}}, value.name, {}};
    for (const SourceDim& dim : value.type->shape) {
      result.type.shape.push_back(std::holds_alternative<int64_t>(dim) ? std::get<int64_t>(dim)
                                                                       : kUnknownDim);
    }
    return result;
  }

  /// The value in this level; made as a constant or an input where no node of the level defines it.
  Value resolve(Level& level, Operand operand, SpanId reader, bool is_captured = false) {
    if (const auto found = level.values.find(operand.index); found != level.values.end())
      return found->second;
    const SourceValue& value = model_->values.at(operand.index);
    if (is_captured && !value.weight) level.captured.push_back(operand);
    level.builder.stamp({.spans = {value.span.value_or(reader)}});
    const Node leaf{.attributes = {{"name", value.name}}, .results = {result_of(operand)}};
    return level.values[operand.index] = level.builder.add(value.weight ? "constant" : "input", leaf).value();
  }

  Graph add_block(Level& level, const SourceBlock& block, SpanId owner) {
    for (const Operand parameter : block.parameters) resolve(level, parameter, owner);
    for (const SourceNode& node : block.nodes) add_node(level, node);
    std::vector<Value> outputs;
    for (const Operand result : operands_in(block.results))
      outputs.push_back(resolve(level, result, owner, true));
    return level.builder.finish(std::move(outputs));
  }

  void add_node(Level& level, const SourceNode& source) {
    Node node{.attributes = {{"target", source.target},
                             {"overload", source.overload},
                             {"unique_name", model_->info.origins[source.span].source}}};
    const auto read = [&](Operand operand) {
      node.inputs.push_back(resolve(level, operand, source.span, true));
      return Operand{static_cast<uint32_t>(node.inputs.size() - 1)};
    };
    for (const auto& [name, value] : source.arguments)
      node.attributes.set(argument_key(name), map_operands(value, read));
    for (const SourceBlock& block : source.blocks) {
      Level inner{Builder(ids_)};
      node.regions.push_back(std::make_shared<Graph>(add_block(inner, block, source.span)));
      for (const Operand operand : inner.captured) read(operand);
    }
    const std::vector<Operand> results = operands_in(source.results);
    for (const Operand result : results) node.results.push_back(result_of(result));
    level.builder.stamp({.spans = {source.span}});
    const Node& added = level.builder.add("opaque", std::move(node));
    for (uint32_t index = 0; index < results.size(); ++index)
      level.values[results[index].index] = added.value(index);
  }

  const SourceModel* model_;
  std::unordered_map<std::string, const Result*> converted_;
  NodeIds ids_;
};

}  // namespace

Graph source_stage(const SourceModel& model, const Graph* imported) {
  return SourceStage(model, imported).build();
}

}  // namespace spanlight
