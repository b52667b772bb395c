#include "app/accuracy/in_float32.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "app/accuracy/plain_values.h"
#include "app/backends/backends.h"
#include "core/lower/pipeline.h"
#include "core/ops/op.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

bool gives_16_bits(const Node& node) {
  return std::ranges::any_of(node.results, [](const Result& result) {
    return is_float(result.type.dtype) && size_of(result.type.dtype) == 2;
  });
}

bool only_picks_codes(const Node& node) {
  return node.is("reshape") || node.is("transpose") || node.is("max_pool2d");
}

/// The nodes whose codes are read only to be dequantized, and the `quantize` nodes that make those codes.
std::unordered_set<NodeId> needless_codes(const Graph& graph) {
  const Uses uses(graph);
  std::unordered_set<NodeId> only_dequantized;
  for (auto next = graph.nodes().rbegin(); next != graph.nodes().rend(); ++next) {
    const Node& node = **next;
    const auto takes_floats_too = [&](NodeId id) {
      const Node& reader = graph[id];
      if (!reader.is("dequantize")) return only_picks_codes(reader) && only_dequantized.contains(id);
      return reader.inputs[0].node == node.id && reader.type().dtype == DType::Float32 &&
             !changes_grid(graph, reader);
    };
    if (!uses.is_output(node.id) && std::ranges::all_of(uses.readers(node.id), takes_floats_too))
      only_dequantized.insert(node.id);
  }
  std::unordered_set<NodeId> needless;
  for (const NodePtr& node : graph.nodes()) {
    const bool starts = node->is("quantize") && graph.type(node->inputs[0]).dtype == DType::Float32;
    const bool continues = only_picks_codes(*node) && needless.contains(node->inputs[0].node);
    if ((starts || continues) && only_dequantized.contains(node->id)) needless.insert(node->id);
  }
  return needless;
}

std::shared_ptr<Graph> without_needless_codes(const Graph& graph) {
  const std::unordered_set<NodeId> needless = needless_codes(graph);
  std::unordered_map<Value, Value> replacements;
  const auto current = [&](std::vector<Value> values) {
    for (Value& value : values) value = replacements.contains(value) ? replacements.at(value) : value;
    return values;
  };
  const auto edited = std::make_shared<Graph>();
  for (const NodePtr& original : graph.nodes()) {
    const auto node = std::make_shared<Node>(*original);
    node->inputs = current(node->inputs);
    const bool is_dropped = (node->is("quantize") && needless.contains(node->id)) ||
                            (node->is("dequantize") && needless.contains(original->inputs[0].node));
    if (is_dropped) {
      replacements[node->value()] = node->inputs[0];
      continue;
    }
    if (needless.contains(node->id)) node->results[0].type.dtype = DType::Float32;
    for (auto& region : node->regions) region = without_needless_codes(*region);
    edited->add(node);
  }
  edited->set_outputs(current(graph.outputs()));
  return edited;
}

/// A float32 rule gives each output its saved dtype back, which might not hold it.
void widen_outputs(Graph& graph) {
  std::vector<Value> outputs = graph.outputs();
  for (Value& output : outputs) {
    const Node& node = graph.producer(output);
    if (node.is("cast") && gives_16_bits(node) && graph.type(node.inputs[0]).dtype == DType::Float32)
      output = node.inputs[0];
  }
  graph.set_outputs(std::move(outputs));
}

bool reads_stored_codes(const Graph& graph, const Node& node) {
  if (!node.is("dequantize") && !(node.is("cast") && is_float(node.type().dtype))) return false;
  const Node* source = &graph.producer(node.inputs[0]);
  while (only_picks_codes(*source)) source = &graph.producer(source->inputs[0]);
  return source->weight && is_integer(source->type().dtype) && size_of(source->type().dtype) == 1;
}

/// Some ways to quantize are spelt out in arithmetic, and show only in their source op's name.
bool is_quantized(const Graph& graph, const Node& node, const Origins& origins) {
  const bool multiplies_integers =
      node.op->op_class == OpClass::Contraction && size_of(graph.type(node.inputs[1]).dtype) == 1;
  return node.is("quantize") || node.is("dequantize") || multiplies_integers ||
         reads_stored_codes(graph, node) || origins[node.home()].source.find("quantize") != std::string::npos;
}

void add_notes(const Graph& graph, const Origins& origins, std::vector<std::string>& notes) {
  if (std::ranges::any_of(graph.nodes(),
                          [&](const NodePtr& node) { return is_quantized(graph, *node, origins); })) {
    notes.emplace_back(
        "Some of the file's quantization cannot be undone, and is in the reference too: to see all that it "
        "costs, take the float original as the reference.");
  }
  const auto stays_narrow = [](const Node* node) { return node->is("opaque") && gives_16_bits(*node); };
  if (const int64_t count = std::ranges::count_if(graph.all_nodes(), stays_narrow); count > 0)
    notes.push_back(cat("LibTorch runs ", plural(count, "op"), " in 16 bits, in the reference too."));
}

}  // namespace

std::shared_ptr<const Graph> in_float32(std::shared_ptr<const Graph> plain, const Origins& origins,
                                        std::vector<std::string>& notes) {
  // The rule would narrow a model in float64, which is its own best reference.
  if (std::ranges::any_of(plain->all_nodes(), [](const Node* node) { return gives_16_bits(*node); })) {
    const ModelOptions rule{.precisions = {{"", Precision::Float32}}};
    plain = run_pass("set_precision", {plain, origins, rule, this_machine()}).graph;
  }
  const std::shared_ptr<Graph> wide = without_needless_codes(*plain);
  widen_outputs(*wide);
  add_notes(*wide, origins, notes);
  return wide;
}

}  // namespace spanlight
