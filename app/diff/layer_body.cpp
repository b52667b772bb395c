#include "app/diff/layer_body.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>

#include "app/diff/weight_reader.h"
#include "core/ir/state.h"
#include "core/lower/pipeline.h"
#include "core/ops/op.h"
#include "core/support/hashing.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// The names of a body's inputs.
constexpr const char* kValueInput = "value";
constexpr const char* kWeightInput = "weight";

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

class Cutter {
 public:
  Cutter(const ModelLayers& model, const std::vector<uint32_t>& ops) : model_(model), ops_(ops) {}

  LayerBody cut() {
    if (!ops_.empty()) builder_.stamp({{model_.ops()[ops_.front()].node->home()}});
    add_inputs();
    LayerBody body;
    for (const uint32_t index : ops_) {
      const LayerOp& op = model_.ops()[index];
      body.has_control_flow = body.has_control_flow || !op.node->regions.empty();
      add_op(op);
    }
    body.graph = std::make_shared<const Graph>(builder_.finish(outputs(body.ranks)));
    return body;
  }

 private:
  bool is_inside(std::optional<uint32_t> op) const { return op && std::ranges::binary_search(ops_, *op); }

  /// The order must be the same in each form of a model, which the order of first use is not. So they go by
  /// type, and then values by when they are made, and weights by name.
  void add_inputs() {
    std::map<std::tuple<bool, std::string, std::string, int64_t, Value>, const TensorType*> inputs;
    for (const uint32_t index : ops_) {
      for (const Value operand : model_.ops()[index].operands) {
        const Node& producer = model_.producer(operand);
        const bool is_weight = model_.is_weight(producer);
        const std::optional<uint32_t> op = model_.op_giving(operand);
        if (is_inside(op) || (producer.is("constant") && !is_weight)) continue;
        const TensorType& type = producer.results[operand.index].type;
        const std::string name = is_weight ? producer.attributes["name"].text() : "";
        inputs.try_emplace({is_weight, to_string(type.plain()), name.substr(name.rfind('.') + 1),
                            op ? int64_t{*op} : -1, operand},
                           &type);
      }
    }
    for (const auto& [key, type] : inputs)
      copies_[std::get<Value>(key)] = builder_.input(std::get<bool>(key) ? kWeightInput : kValueInput, *type);
  }

  /// A table goes by its values, since each form of a model gives it another name.
  Value copy_of(Value operand) {
    if (const auto known = copies_.find(operand); known != copies_.end()) return known->second;
    Node constant = model_.producer(operand);
    if (constant.weight) constant.attributes = {{"name", cat(hash_values(*constant.weight))}};
    return copies_[operand] = builder_.add("constant", std::move(constant)).value();
  }

  void add_op(const LayerOp& op) {
    if (op.node->is(kStateOp)) {
      copies_[op.node->value()] = copy_of(op.operands[0]);
      return;
    }
    if (op.node->is(kStoreStateOp)) return stored_.push_back(copy_of(op.operands[0]));
    const bool is_control = !op.node->regions.empty();
    Node node{.attributes = is_control ? Attributes{{"target", op.node->label()}} : op.node->attributes};
    for (const Value operand : op.operands) node.inputs.push_back(copy_of(operand));
    for (const Result& result : op.node->results) node.results.push_back({.type = result.type});
    const Node& copy = builder_.add(is_control ? "opaque" : op.node->op_name(), std::move(node));
    for (uint32_t result = 0; result < copy.results.size(); ++result)
      copies_[op.node->value(result)] = copy.value(result);
  }

  std::vector<Value> outputs(std::vector<uint32_t>& ranks) const {
    std::map<Value, uint32_t> rank_of;
    for (const Value output : model_.graph()->outputs()) {
      if (is_inside(model_.op_giving(output))) rank_of.try_emplace(copies_.at(output), rank_of.size());
    }
    for (const Value stored : stored_) rank_of.try_emplace(stored, 0);
    for (const uint32_t index : ops_) {
      const LayerOp& op = model_.ops()[index];
      for (const uint32_t reader : op.readers) {
        if (is_inside(reader)) continue;
        for (const Value operand : model_.ops()[reader].operands) {
          if (operand.node == op.node->id) rank_of.try_emplace(copies_.at(operand), 0);
        }
      }
    }
    std::vector<Value> values;
    for (const auto& [value, rank] : rank_of) {
      values.push_back(value);
      ranks.push_back(rank);
    }
    return values;
  }

  const ModelLayers& model_;
  const std::vector<uint32_t>& ops_;
  NodeIds ids_;
  Builder builder_{ids_};
  std::unordered_map<Value, Value> copies_;
  /// The new values of the buffers that it writes, which are outputs like any other.
  std::vector<Value> stored_;
};

/// A number counts as far as float32 holds it, since a trace has rounded some that an export has not.
std::string setting_text(const Attribute& value) {
  if (const auto* number = value.get_if<double>()) {
    std::array<char, 32> text{};
    return {text.data(),
            std::to_chars(text.data(), text.data() + text.size(), static_cast<float>(*number)).ptr};
  }
  // Its description is a path, which a wrapper changes.
  if (value.get_if<Object>() != nullptr) return "object";
  const auto* list = value.get_if<Attribute::List>();
  if (list == nullptr) return to_string(value);
  std::vector<std::string> items;
  for (const Attribute& item : *list) items.push_back(setting_text(item));
  return cat('[', join(items, ","), ']');
}

/// How much of an op's attributes is taken: each level has those before it too.
enum class Detail : uint8_t { Numbers, Axes, Shapes };

/// What follows from the types counts as a shape.
Detail detail_of(const Node& node, std::string_view attribute) {
  if (is_one_of(attribute, {"shape", "length", "dtype", "size", "wide"})) return Detail::Shapes;
  const bool is_place = (node.is("slice") || node.is("update_slice")) && attribute == "start";
  if (is_place) return Detail::Shapes;
  const bool is_along_axes = node.op->op_class == OpClass::Movement && attribute != "value";
  return is_along_axes || is_one_of(attribute, {"axes", "axis", "keep"}) ? Detail::Axes : Detail::Numbers;
}

std::vector<std::string> settings_of(const Node& node, Detail most) {
  std::vector<std::string> settings;
  double scale = 1;
  for (const auto& [name, value] : node.attributes) {
    // A trace spells out the defaults that an export leaves out.
    if (value.is_none() || (node.is("opaque") && name == "alpha" && value == 1)) continue;
    // Attention may be scaled before its product or after it.
    if (node.is("attention") && name.ends_with("scale")) {
      scale *= value.number();
    } else if (!is_one_of(name, {"safe", "corrected", "unique_name", "target", "overload", "wrap"}) &&
               detail_of(node, name) <= most) {
      settings.push_back(cat(name, '=', setting_text(value)));
    }
  }
  if (node.is("attention")) settings.push_back("scale=" + setting_text(scale));
  std::ranges::sort(settings);
  return settings;
}

OpOutline outline_of(const Graph& graph, const Node& node, Detail most) {
  OpOutline outline{node.label(), settings_of(node, most)};
  for (const Value operand : node.inputs) {
    if (const Attribute* number = graph.producer(operand).uniform_value())
      outline.settings.push_back(setting_text(*number));
  }
  return outline;
}

bool commutes(const Node& node) {
  return is_one_of(node.op_name(), {"add", "mul", "and", "or", "xor", "eq", "ne", "maximum", "minimum"});
}

uint64_t hash_of(const Node& node, std::vector<uint64_t> operands) {
  uint64_t hash = hash_text(node.label() + join(settings_of(node, Detail::Shapes), ","));
  for (const Result& result : node.results) hash = combine_hashes(hash, hash_text(to_string(result.type)));
  if (commutes(node)) std::ranges::sort(operands);
  for (const uint64_t operand : operands) hash = combine_hashes(hash, operand);
  return hash;
}

/// An output that simplifying has made one of the inputs is no work of the body's.
bool is_passed_through(const Graph& graph, Value output) { return graph.producer(output).is("input"); }

void add_outlines(const Graph& graph, BodySummary& summary) {
  for (const NodePtr& node : graph.nodes()) {
    if (node->op->op_class == OpClass::Source || node->is("cast") || node->is("fill")) continue;
    if (!only_arranges(*node)) summary.outline.push_back(outline_of(graph, *node, Detail::Numbers));
    if (!node->is("reshape") && !node->is("broadcast"))
      summary.outline_with_axes.push_back(outline_of(graph, *node, Detail::Axes));
  }
}

}  // namespace

LayerBody cut_body(const ModelLayers& model, const std::vector<uint32_t>& ops) {
  return Cutter(model, ops).cut();
}

LayerBody simplified(const LayerBody& body, const Origins& origins) {
  std::shared_ptr<const Graph> graph = body.graph;
  for (const char* pass : {"simplify", "recognise", "simplify"})
    graph = run_pass(pass, {graph, origins}).graph;
  Graph own;
  for (const NodePtr& node : graph->nodes()) own.add(node);
  LayerBody result{.has_control_flow = body.has_control_flow};
  std::vector<Value> outputs;
  for (size_t index = 0; index < body.ranks.size(); ++index) {
    const Value output = graph->outputs()[index];
    if (is_passed_through(*graph, output) || std::ranges::count(outputs, output) > 0) continue;
    outputs.push_back(output);
    result.ranks.push_back(body.ranks[index]);
  }
  own.set_outputs(std::move(outputs));
  result.graph = std::make_shared<const Graph>(std::move(own));
  return result;
}

BodySummary summarise(const LayerBody& body) {
  const Graph& graph = *body.graph;
  const Uses uses(graph);
  BodySummary summary;
  std::vector<uint64_t> hashes(graph.nodes().size());
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    const Node& input = graph[graph.inputs()[position]];
    if (uses.readers(input.id).empty()) continue;
    hashes[graph.position(input.id)] = hash_of(input, {summary.read_inputs.size()});
    summary.read_inputs.push_back(position);
    (input.attributes["name"] == kWeightInput ? summary.weight_types : summary.input_types)
        .push_back(input.type());
  }
  const auto hash_of_value = [&](Value value) {
    return combine_hashes(hashes[graph.position(value.node)], value.index);
  };
  for (const NodePtr& node : graph.nodes()) {
    if (node->is("input")) continue;
    std::vector<uint64_t> operands;
    for (const Value operand : node->inputs) operands.push_back(hash_of_value(operand));
    hashes[graph.position(node->id)] = hash_of(*node, std::move(operands));
  }
  // A sum, since the outputs come in no order.
  for (size_t index = 0; index < body.ranks.size(); ++index)
    summary.hash += combine_hashes(hash_of_value(graph.outputs()[index]), body.ranks[index]);
  summary.output_types = graph.types(graph.outputs());
  std::ranges::sort(summary.output_types, {}, [](const TensorType& type) { return to_string(type); });
  add_outlines(graph, summary);
  return summary;
}

}  // namespace spanlight
