#include "tests/support/ir_parser.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>

#include "core/ops/builder.h"
#include "core/ir/tensor.h"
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

class Parser {
 public:
  explicit Parser(const std::string& text) : tokens_(tokenize(text)) {}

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

  void read_node(Builder& builder) {
    const std::string& name = take();
    expect("=");
    const std::string& op = take();
    Node node;
    const std::map<size_t, Attribute> numbers = read_arguments(node);
    for (bool more = accept(":"); more; more = accept(",")) {
      const DType dtype = parse_dtype(take()).value();
      node.results.push_back({.type = {dtype, read_attribute().integers(), {}}});
    }
    if (accept("from")) scope_ = origins_.add_scope(take());
    const SpanId span = origins_.add_span({scope_, kRootCall, name.substr(1), {}});
    while (accept("{")) {
      node.regions.push_back(read_graph());
      expect("}");
    }

    builder.stamp({.spans = {span}});
    const auto typed = std::find_if(node.inputs.begin(), node.inputs.end(),
                                    [&](Value input) { return builder.dtype(input) != DType::Bool; });
    const DType dtype = typed == node.inputs.end() ? DType::Float32 : builder.dtype(*typed);
    for (const auto& [position, number] : numbers)
      node.inputs.insert(node.inputs.begin() + position, builder.literal(number, dtype));
    if (op == "constant" && node.attributes.find("name"))
      node.weight = seeded_weight(node.attributes["name"].text(), node.type());
    if (op == "opaque") node.backend = kLibTorch;
    nodes_[name] =
        find_op(op).type_rule ? builder.op(op, node.inputs, node.attributes).node : builder.add(op, node).id;
  }

  std::shared_ptr<const Graph> read_graph() {
    Builder builder(ids_);
    while (!accept("return")) read_node(builder);
    std::vector<Value> outputs{read_value()};
    while (accept(",")) outputs.push_back(read_value());
    return std::make_shared<Graph>(builder.finish(outputs));
  }

  std::vector<std::string> tokens_;
  size_t next_ = 0;
  Origins origins_;
  ScopeId scope_;
  NodeIds ids_;
  std::map<std::string, NodeId> nodes_;
};

}  // namespace

ParsedGraph parse_graph(const std::string& text) { return Parser(text).parse(); }

}  // namespace spanlight::test
