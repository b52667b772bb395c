// The JSON form of nodes, their types and their attributes.
#include <cmath>

#include "core/protocol/fields.h"
#include "core/support/error.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(Value, node, index)
SPANLIGHT_JSON_FIELDS(Offload, pattern, match, region)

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

}  // namespace spanlight
