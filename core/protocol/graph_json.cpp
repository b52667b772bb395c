// The JSON form of graphs, their types and their attributes.
#include <cmath>

#include "core/ops/op.h"
#include "core/protocol/fields.h"
#include "core/support/error.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(Value, node, index)
SPANLIGHT_JSON_FIELDS(Offload, pattern, match, region)
SPANLIGHT_JSON_FIELDS(KernelPlan, kind, anchor, choices)
SPANLIGHT_JSON_FIELDS(Group, name, nodes, reason, plan)

namespace {

DType dtype_from(const Json& json) {
  const auto dtype = parse_dtype(json.get_ref<const std::string&>());
  require(dtype.has_value(), dump(json), " is not a dtype");
  return *dtype;
}

/// What JSON has no value for becomes an object with one key, which names its kind.
struct AttributeWriter {
  static Json tagged(const char* kind, Json value) {
    Json json;
    json[kind] = std::move(value);
    return json;
  }

  Json operator()(std::monostate /*none*/) const { return nullptr; }
  Json operator()(double value) const {
    return std::isfinite(value) ? Json(value) : tagged("float", to_string(value));
  }
  Json operator()(DType value) const { return tagged("dtype", torch_name(value)); }
  Json operator()(Operand value) const { return tagged("operand", value.index); }
  Json operator()(Complex value) const {
    return tagged("complex", (*this)(Attribute::List{value.real, value.imaginary}));
  }
  Json operator()(const Object& value) const { return tagged("object", value.description); }
  Json operator()(const Attribute::List& list) const {
    Json json = Json::array();
    for (const Attribute& item : list) json.push_back(std::visit(*this, item.variant()));
    return json;
  }
  Json operator()(const auto& value) const { return value; }
};

Attribute attribute_from(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array()) {
    Attribute::List list;
    for (const Json& item : json) list.push_back(attribute_from(item));
    return list;
  }
  if (json.contains("float")) return std::stod(json["float"].get<std::string>());
  if (json.contains("dtype")) return dtype_from(json["dtype"]);
  if (json.contains("operand")) return Operand{json["operand"].get<uint32_t>()};
  if (json.contains("object")) return Object{json["object"].get<std::string>(), {}};
  const Json& parts = json.at("complex");
  return Complex{attribute_from(parts.at(0)).number(), attribute_from(parts.at(1)).number()};
}

Node node_from(const Json& json, const std::vector<TensorType>& types) {
  Node node{.id = json.at("id").get<NodeId>(), .op = &find_op(json.at("op").get<std::string>())};
  for (const Json& producer : json.at("inputs")) {
    const uint32_t index = json.contains("ports") ? json["ports"].at(node.inputs.size()).get<uint32_t>() : 0;
    node.inputs.push_back({producer.get<NodeId>(), index});
  }
  json.at("attributes").get_to(node.attributes);
  for (const Json& result : json.at("results")) {
    node.results.push_back({types.at(result.at(0).get<size_t>()), result.at(1).get<std::string>(),
                            result.at(2).get<std::vector<std::string>>()});
  }
  json.at("spans").get_to(node.spans);
  if (const auto device = json.at("device").get<std::string>(); device != "any")
    node.device = parse_device(device);
  node.device.memory_scope = json.value("memory_scope", "");
  json.at("backend").get_to(node.backend);
  json.at("reason").get_to(node.reason);
  node.precision = parse_precision(json.value("rule_precision", "saved"));
  if (json.contains("offload")) node.offload = json["offload"].get<Offload>();
  if (json.contains("regions")) {
    for (const Json& region : json["regions"])
      node.regions.push_back(std::make_shared<Graph>(region.get<Graph>()));
  }
  return node;
}

}  // namespace

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void to_json(Json& json, const TensorType& type) {
  json["dtype"] = torch_name(type.dtype);
  json["shape"] = type.shape;
  if (!type.layout.order.empty()) json["order"] = type.layout.order;
  if (type.layout.panel == 0) return;
  json["panel"] = type.layout.panel;
  json["panel_depth"] = type.layout.panel_depth;
  if (type.layout.interleave > 1) json["interleave"] = type.layout.interleave;
}

void from_json(const Json& json, TensorType& type) {
  type = {dtype_from(json.at("dtype")),
          json.at("shape").get<Shape>(),
          {json.value("order", Axes{}), json.value("panel", int64_t{0}),
           json.value("panel_depth", int64_t{0}), json.value("interleave", int64_t{1})}};
}

void to_json(Json& json, const Attributes& attributes) {
  json = Json::object();
  for (const auto& [name, value] : attributes) json[name] = std::visit(AttributeWriter{}, value.variant());
}

void from_json(const Json& json, Attributes& attributes) {
  for (auto item = json.begin(); item != json.end(); ++item)
    attributes.set(item.key(), attribute_from(item.value()));
}

Json node_json(const Node& node) {
  std::vector<uint32_t> producers;
  std::vector<uint32_t> ports;
  for (const Value input : node.inputs) {
    producers.push_back(input.node.value);
    ports.push_back(input.index);
  }
  Json json;
  json["id"] = node.id;
  json["op"] = node.op_name();
  json["inputs"] = producers;
  if (ports != std::vector<uint32_t>(ports.size())) json["ports"] = ports;
  json["attributes"] = node.attributes;
  json["device"] = to_string(node.device);
  if (!node.device.memory_scope.empty()) json["memory_scope"] = node.device.memory_scope;
  json["backend"] = node.backend;
  json["reason"] = node.reason;
  if (node.offload) json["offload"] = *node.offload;
  return json;
}

void to_json(Json& json, const Graph& graph) {
  Json types = Json::array();
  Json nodes = Json::array();
  std::unordered_map<std::string, size_t> type_numbers;
  for (const NodePtr& node : graph.nodes()) {
    Json results = Json::array();
    for (const Result& result : node->results) {
      const auto [number, is_new] =
          type_numbers.emplace(cat(result.type, result.type.layout.panel_depth), types.size());
      if (is_new) types.push_back(result.type);
      results.push_back(Json::array({number->second, result.equals, result.labels}));
    }
    Json entry = node_json(*node);
    entry["results"] = std::move(results);
    entry["spans"] = node->spans;
    if (node->precision != Precision::Saved) entry["rule_precision"] = to_string(node->precision);
    for (const auto& region : node->regions) entry["regions"].push_back(*region);
    nodes.push_back(std::move(entry));
  }
  // An ordered object copies its values as it grows, so the large ones go in last.
  json["outputs"] = graph.outputs();
  json["types"] = std::move(types);
  json["groups"] = graph.groups();
  json["nodes"] = std::move(nodes);
}

void from_json(const Json& json, Graph& graph) {
  const auto types = json.at("types").get<std::vector<TensorType>>();
  for (const Json& node : json.at("nodes")) graph.add(std::make_shared<Node>(node_from(node, types)));
  graph.set_outputs(json.at("outputs").get<std::vector<Value>>());
  graph.set_groups(json.at("groups").get<std::vector<Group>>());
}

}  // namespace spanlight
