#include "tests/support/ir_parser.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <random>

#include "core/ir/tensor.h"
#include "core/ops/builder.h"
#include "core/ops/kernel_kind.h"
#include "core/ops/op.h"
#include "core/support/error.h"

namespace spanlight::test {
namespace {

std::vector<std::string> tokenize(const std::string& text) {
  std::vector<std::string> tokens;
  for (const std::string& line : split(text, '\n')) {
    std::string spaced;
    for (const char letter : line.substr(0, line.find('#'))) {
      spaced += std::string_view("()[]{},=").find(letter) == std::string::npos ? cat(letter)
                                                                               : cat(' ', letter, ' ');
    }
    for (const std::string& token : split(spaced, ' ')) {
      if (!token.empty()) tokens.push_back(token);
    }
  }
  tokens.emplace_back("<end>");
  return tokens;
}

std::shared_ptr<const StoredTensor> seeded_weight(const std::string& name, const TensorType& type) {
  const auto load = [=] {
    std::mt19937 generator(std::hash<std::string>()(name));
    std::vector<double> values(type.elements());
    for (double& value : values) value = std::uniform_real_distribution(0.5, 1.5)(generator);
    return Tensor::from_values(type.dtype, type.shape, values);
  };
  return std::make_shared<StoredTensor>(name, type, load);
}

/// The nodes of each kernel, by its name in the text.
using Kernels = std::map<std::string, std::vector<NodeId>>;

std::vector<Group> groups_of(const Graph& graph, const Kernels& kernels) {
  std::vector<Group> groups;
  for (const auto& [name, nodes] : kernels) {
    const auto found = std::ranges::find_if(nodes, [&](NodeId id) { return is_anchor(graph[id]); });
    const Node& anchor = graph[found == nodes.end() ? nodes.front() : *found];
    groups.push_back({.name = cat(name, '_', nodes.back()),
                      .nodes = nodes,
                      .plan = {kernel_kind(graph, anchor), anchor.id}});
  }
  std::ranges::sort(groups, {}, [&](const Group& group) { return graph.position(group.nodes.back()); });
  return groups;
}

/// What one line says of the passes' decisions.
struct Decisions {
  Layout layout;
  VirtualDevice device;
  std::string pattern;
  std::string kernel;
};

class Parser {
 public:
  Parser(const std::string& text, bool keeps_decisions)
      : tokens_(tokenize(text)), keeps_decisions_(keeps_decisions) {}

  ParsedGraph parse() {
    auto graph = read_graph();
    expect("<end>");
    return {std::move(origins_), std::move(graph)};
  }

 private:
  const std::string& peek(size_t ahead = 0) const { return tokens_.at(next_ + ahead); }
  const std::string& take() { return tokens_.at(next_++); }
  bool accept(std::string_view token) { return peek() == token && ++next_ > 0; }
  void expect(std::string_view token) {
    require(accept(token), "expected '", token, "' after ", tokens_[next_ - 1]);
  }

  Value read_value() {
    const std::vector<std::string> parts = split(take(), '.');
    require(nodes_.contains(parts[0]), parts[0], " is not defined");
    return {nodes_[parts[0]], parts.size() > 1 ? static_cast<uint32_t>(std::stoi(parts[1])) : 0};
  }

  Attribute read_attribute() {
    if (accept("[")) {
      Attribute::List list;
      for (; !accept("]"); accept(",")) list.push_back(read_attribute());
      return list;
    }
    const std::string& word = take();
    if (word.starts_with('$')) return Operand{static_cast<uint32_t>(std::stoul(word.substr(1)))};
    char* end = nullptr;
    if (const int64_t integer = std::strtol(word.c_str(), &end, 10); *end == 0) return integer;
    if (const double number = std::strtod(word.c_str(), &end); *end == 0) return number;
    if (word == "true" || word == "false") return word == "true";
    if (const auto dtype = parse_dtype(word)) return *dtype;
    return word;
  }

  /// Reads the operands into `node`, and gives the numbers among them by position.
  std::map<size_t, Attribute> read_arguments(Node& node) {
    std::map<size_t, Attribute> numbers;
    for (expect("("); !accept(")"); accept(",")) {
      if (peek(1) == "=") {
        const std::string& name = take();
        take();
        node.attributes.set(name, read_attribute());
      } else if (peek().starts_with('%')) {
        node.inputs.push_back(read_value());
      } else {
        numbers.emplace(node.inputs.size() + numbers.size(), read_attribute());
      }
    }
    return numbers;
  }

  /// The text leaves out the depth of the panels. A product's lie within each matrix, and filters' outermost.
  Layout read_layout() {
    const bool is_layout = peek() == "{" && std::isdigit(static_cast<unsigned char>(peek(1)[0])) != 0;
    Layout layout;
    if (!is_layout) return layout;
    for (expect("{"); !accept("}"); accept(",")) {
      const std::vector<std::string> parts = split(take(), '/');
      layout.order.push_back(std::stoi(parts[0]));
      if (parts.size() == 1) continue;
      const std::vector<std::string> widths = split(parts[1], 'x');
      layout.panel = std::stoi(widths[0]);
      if (widths.size() > 1) layout.interleave = std::stoi(widths[1]);
    }
    if (layout.panel > 0 && std::ranges::is_sorted(layout.order))
      layout.panel_depth = std::ssize(layout.order) - 2;
    return layout;
  }

  Decisions read_decisions(bool is_constant) {
    Decisions decisions{.layout = read_layout()};
    const bool has_device = accept("on");
    if (has_device) device_ = parse_device(take());
    if (has_device || !is_constant) decisions.device = device_;
    if (accept("via")) decisions.pattern = take();
    if (accept("in")) decisions.kernel = take();
    return keeps_decisions_ ? decisions : Decisions{};
  }

  static void insert_literals(Builder& builder, Node& node, const std::map<size_t, Attribute>& numbers) {
    const auto typed = std::find_if(node.inputs.begin(), node.inputs.end(),
                                    [&](Value input) { return builder.dtype(input) != DType::Bool; });
    const DType dtype = typed == node.inputs.end() ? DType::Float32 : builder.dtype(*typed);
    for (const auto& [position, number] : numbers)
      node.inputs.insert(node.inputs.begin() + position, builder.literal(number, dtype));
  }

  NodeId add(Builder& builder, const std::string& op, Node node, const Decisions& decisions) {
    if (const OpDefinition& definition = find_op(op); definition.type_rule) {
      std::vector<TensorType> operands;
      for (const Value input : node.inputs) operands.push_back(builder.type(input));
      node.results = {{.type = result_type(definition, {operands, node.attributes})}};
    }
    if (op == "constant" && node.attributes.find("name"))
      node.weight = seeded_weight(node.attributes["name"].text(), node.type());
    if (op == "opaque") node.backend = kLibTorch;
    if (!node.results.empty()) node.results[0].type.layout = decisions.layout;
    if (!decisions.pattern.empty()) {
      node.backend = parse_backend(split(decisions.pattern, '.')[0]);
      node.offload = {decisions.pattern, matches_, matches_};
      ++matches_;
    }
    builder.stamp({builder.stamp().spans, decisions.device, {}});
    return builder.add(op, std::move(node)).id;
  }

  void read_node(Builder& builder, Kernels& kernels) {
    const std::string& name = take();
    expect("=");
    const std::string& op = take();
    Node node;
    const std::map<size_t, Attribute> numbers = read_arguments(node);
    for (bool more = accept(":"); more; more = accept(",")) {
      const DType dtype = parse_dtype(take()).value();
      node.results.push_back({.type = {dtype, read_attribute().integers(), {}}});
    }
    const Decisions decisions = read_decisions(op == "constant");
    if (accept("from")) scope_ = origins_.add_scope(take());
    const SpanId span = origins_.add_span({scope_, kRootCall, name.substr(1), {}});
    while (accept("{")) {
      node.regions.push_back(read_graph());
      expect("}");
    }

    if (!keeps_decisions_ && (op == "relayout" || op == "device_copy")) {
      nodes_[name] = node.inputs.at(0).node;
      return;
    }
    builder.stamp({.spans = {span}});
    insert_literals(builder, node, numbers);
    nodes_[name] = add(builder, op, std::move(node), decisions);
    if (!decisions.kernel.empty()) kernels[decisions.kernel].push_back(nodes_[name]);
  }

  std::shared_ptr<const Graph> read_graph() {
    Builder builder(ids_);
    Kernels kernels;
    while (!accept("return")) read_node(builder, kernels);
    std::vector<Value> outputs{read_value()};
    while (accept(",")) outputs.push_back(read_value());
    const auto graph = std::make_shared<Graph>(builder.finish(outputs));
    graph->set_groups(groups_of(*graph, kernels));
    return graph;
  }

  std::vector<std::string> tokens_;
  bool keeps_decisions_;
  size_t next_ = 0;
  Origins origins_;
  ScopeId scope_;
  VirtualDevice device_;
  uint32_t matches_ = 0;
  NodeIds ids_;
  std::map<std::string, NodeId> nodes_;
};

}  // namespace

ParsedGraph parse_graph(const std::string& text) { return Parser(text, true).parse(); }

ParsedGraph parse_as_imported(const std::string& text) { return Parser(text, false).parse(); }

}  // namespace spanlight::test
