#include "core/ir/text.h"

#include <algorithm>

#include "core/support/text.h"

namespace spanlight {
namespace {

std::string type_text(const Result& result) {
  if (result.labels == std::vector<std::string>{"unknown"}) return "?";
  std::vector<std::string> symbols;
  for (size_t axis = 0; axis < result.labels.size(); ++axis) {
    if (!result.labels[axis].empty()) symbols.push_back(cat(axis, '=', result.labels[axis]));
  }
  return symbols.empty() ? to_string(result.type) : cat(result.type, '<', join(symbols, ","), '>');
}

class Printer {
 public:
  Printer(const Origins& origins, SpanNaming naming) : origins_(&origins), naming_(naming) {}

  void print(const Graph& graph, const std::string& indent) {
    const auto group_of = graph.groups_by_node();
    for (const NodePtr& node : graph.nodes()) {
      const auto group = group_of.find(node->id);
      const std::string kernel = group == group_of.end() ? "" : cat(" in ", group->second->name);
      lines_.push_back(
          {cat(indent, definition(graph, *node), place(*node), kernel, " from ", origin(*node)), node->id});
      for (const auto& region : node->regions) {
        lines_.push_back({indent + "{", {}});
        print(*region, indent + "  ");
        lines_.push_back({indent + "}", {}});
      }
    }
    lines_.push_back({cat(indent, "return ", join(names(graph, graph.outputs()), ", ")), {}});
  }

  std::vector<TextLine> take() { return std::move(lines_); }

 private:
  static std::vector<std::string> names(const Graph& graph, const std::vector<Value>& values) {
    std::vector<std::string> result;
    result.reserve(values.size());
    for (const Value value : values) {
      const bool has_siblings = graph.producer(value).results.size() > 1;
      result.push_back(has_siblings ? cat('%', value.node, '.', value.index) : cat('%', value.node));
    }
    return result;
  }

  static std::string definition(const Graph& graph, const Node& node) {
    std::vector<std::string> arguments = names(graph, node.inputs);
    for (const auto& [name, value] : node.attributes) {
      const bool is_in_label = node.is("opaque") && (name == "target" || (name == "overload" && value == ""));
      if (!is_in_label) arguments.push_back(cat(name, '=', value));
    }
    std::vector<std::string> types;
    for (const Result& result : node.results) types.push_back(type_text(result));
    return cat('%', node.id, " = ", node.label(), '(', join(arguments, ", "), ')', types.empty() ? "" : " : ",
               join(types, ", "));
  }

  static std::string place(const Node& node) {
    return cat(node.device.is_constrained() ? cat(" on ", node.device) : "",
               node.device.memory_scope.empty() ? "" : cat('/', node.device.memory_scope),
               node.backend == kNative
                   ? ""
                   : cat(" via ", node.offload ? node.offload->pattern : to_string(node.backend)));
  }

  std::string origin(const Node& node) const {
    std::vector<std::string> spans;
    for (const SpanId span : node.spans) {
      std::string name = origins_->name(span, naming_);
      const Call& call = (*origins_)[(*origins_)[span].call];
      if (!naming_.by_op && call.index > 0) name += cat(naming_.parser_friendly ? '_' : '@', call.index);
      if (std::find(spans.begin(), spans.end(), name) == spans.end()) spans.push_back(std::move(name));
    }
    return join(spans, ", ");
  }

  const Origins* origins_;
  SpanNaming naming_;
  std::vector<TextLine> lines_;
};

}  // namespace

std::vector<TextLine> to_lines(const Graph& graph, const Origins& origins, SpanNaming naming) {
  Printer printer(origins, naming);
  printer.print(graph, "");
  return printer.take();
}

std::string to_text(const Graph& graph, const Origins& origins, SpanNaming naming) {
  std::string text;
  for (const TextLine& line : to_lines(graph, origins, naming)) text += line.text + '\n';
  return text;
}

}  // namespace spanlight
