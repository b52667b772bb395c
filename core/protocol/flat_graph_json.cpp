// A whole graph as the worker sends it to the window. Each `read_` function mirrors the `write_` one above
// it.
#include <bit>

#include "core/ir/prefetch.h"
#include "core/ops/op.h"
#include "core/protocol/flat_json.h"

namespace spanlight {
namespace {

/// An attribute is the number of its kind, and then its value.
enum class AttributeKind : uint8_t { None, Flag, Integer, Real, Text, DType, Operand, Complex, Object, List };

struct FlatAttributeWriter {
  FlatWriter* out;

  void real(double value) const { out->number(std::bit_cast<int64_t>(value)); }
  void operator()(std::monostate /*none*/) const { out->choice(AttributeKind::None); }
  void operator()(bool value) const {
    out->choice(AttributeKind::Flag);
    out->number(value ? 1 : 0);
  }
  void operator()(int64_t value) const {
    out->choice(AttributeKind::Integer);
    out->number(value);
  }
  void operator()(double value) const {
    out->choice(AttributeKind::Real);
    real(value);
  }
  void operator()(const std::string& value) const {
    out->choice(AttributeKind::Text);
    out->name(value);
  }
  void operator()(DType value) const {
    out->choice(AttributeKind::DType);
    out->choice(value);
  }
  void operator()(Operand value) const {
    out->choice(AttributeKind::Operand);
    out->number(value.index);
  }
  void operator()(Complex value) const {
    out->choice(AttributeKind::Complex);
    real(value.real);
    real(value.imaginary);
  }
  void operator()(const Object& value) const {
    out->choice(AttributeKind::Object);
    out->text(value.description);
  }
  void operator()(const Attribute::List& items) const {
    out->choice(AttributeKind::List);
    out->list(items, [this](const Attribute& item) { std::visit(*this, item.variant()); });
  }
};

Attribute read_attribute(FlatReader& in) {
  const auto real = [&] { return std::bit_cast<double>(in.number()); };
  switch (in.choice(AttributeKind::List)) {
    case AttributeKind::None:
      return {};
    case AttributeKind::Flag:
      return in.number() != 0;
    case AttributeKind::Integer:
      return in.number();
    case AttributeKind::Real:
      return real();
    case AttributeKind::Text:
      return in.name();
    case AttributeKind::DType:
      return in.choice(DType::QInt32);
    case AttributeKind::Operand:
      return Operand{static_cast<uint32_t>(in.number_up_to(UINT32_MAX))};
    case AttributeKind::Complex:
      return Complex{real(), real()};
    case AttributeKind::Object:
      return Object{in.text(), {}};
    case AttributeKind::List:
      return in.list([&] { return read_attribute(in); });
  }
  return {};
}

void write_values(FlatWriter& out, const std::vector<Value>& values) {
  out.list(values, [&](Value value) {
    out.id(value.node);
    out.number(value.index);
  });
}

std::vector<Value> read_values(FlatReader& in) {
  return in.list([&] { return Value{in.id<NodeId>(), static_cast<uint32_t>(in.number_up_to(UINT32_MAX))}; });
}

void write_result(FlatWriter& out, const Result& result) {
  out.type(result.type);
  out.name(result.equals);
  out.list(result.labels, [&](const std::string& label) { out.text(label); });
}

Result read_result(FlatReader& in) {
  return {in.type(), in.name(), in.list([&] { return in.text(); })};
}

void write_placement(FlatWriter& out, const Node& node) {
  out.text(node.device.kind ? node.device.kind->text() : "");
  out.number(node.device.index.value_or(-1));
  out.text(node.device.memory_scope);
  out.text(node.backend.text());
  out.text(node.reason);
  out.choice(node.precision);
  out.number(node.offload ? 1 : 0);
  if (!node.offload) return;
  out.text(node.offload->pattern);
  out.number(node.offload->match);
  out.number(node.offload->region);
}

void read_placement(FlatReader& in, Node& node) {
  if (const std::string& kind = in.text(); !kind.empty()) node.device.kind = DeviceKind(kind);
  if (const int64_t index = in.number(); index >= 0) node.device.index = static_cast<int>(index);
  node.device.memory_scope = in.text();
  node.backend = Backend(in.text());
  node.reason = in.text();
  node.precision = in.choice(kPrecisions.back());
  if (in.number() == 0) return;
  node.offload = {in.text(), static_cast<uint32_t>(in.number()), static_cast<uint32_t>(in.number())};
}

void write_graph(FlatWriter& out, const Graph& graph);
Graph read_graph(FlatReader& in);

void write_node(FlatWriter& out, const Node& node) {
  out.id(node.id);
  out.text(node.op_name());
  write_values(out, node.inputs);
  out.list(node.attributes, [&](const NamedAttribute& attribute) {
    out.text(attribute.name);
    std::visit(FlatAttributeWriter{&out}, attribute.value.variant());
  });
  out.list(node.results, [&](const Result& result) { write_result(out, result); });
  out.list(node.spans, [&](SpanId span) { out.id(span); });
  write_placement(out, node);
  out.list(node.regions, [&](const auto& region) { write_graph(out, *region); });
}

NodePtr read_node(FlatReader& in) {
  auto node = std::make_shared<Node>();
  node->id = in.id<NodeId>();
  node->op = &find_op(in.text());
  node->inputs = read_values(in);
  for (size_t left = in.count(); left > 0; --left) {
    const std::string& name = in.text();
    node->attributes.set(name, read_attribute(in));
  }
  node->results = in.list([&] { return read_result(in); });
  node->spans = in.list([&] { return in.id<SpanId>(); });
  read_placement(in, *node);
  node->regions = in.list([&] { return std::make_shared<const Graph>(read_graph(in)); });
  return node;
}

void write_group(FlatWriter& out, const Group& group) {
  out.name(group.name);
  out.list(group.nodes, [&](NodeId node) { out.id(node); });
  out.text(group.reason);
  out.choice(group.plan.kind);
  out.id(group.plan.anchor);
  out.list(group.plan.choices, [&](const auto& choice) {
    out.text(choice.first);
    out.numbers(choice.second);
  });
}

Group read_group(FlatReader& in) {
  Group group{in.name(),
              in.list([&] { return in.id<NodeId>(); }),
              in.text(),
              {in.choice(KernelKind::Call), in.id<NodeId>()}};
  for (size_t left = in.count(); left > 0; --left) {
    const std::string& name = in.text();
    group.plan.choices.emplace(name, in.numbers());
  }
  return group;
}

void write_graph(FlatWriter& out, const Graph& graph) {
  size_t position = 0;
  out.list(graph.nodes(), [&](const NodePtr& node) {
    prefetch_after(graph.nodes(), position++);
    write_node(out, *node);
  });
  write_values(out, graph.outputs());
  out.list(graph.groups(), [&](const Group& group) { write_group(out, group); });
}

Graph read_graph(FlatReader& in) {
  Graph graph;
  for (size_t left = in.count(); left > 0; --left) graph.add(read_node(in));
  graph.set_outputs(read_values(in));
  graph.set_groups(in.list([&] { return read_group(in); }));
  return graph;
}

}  // namespace

void to_json(Json& json, const Graph& graph) {
  FlatWriter out;
  write_graph(out, graph);
  json = std::move(out).finish();
}

void from_json(const Json& json, Graph& graph) {
  FlatReader in(json);
  graph = read_graph(in);
}

}  // namespace spanlight
