#include <algorithm>
#include <map>
#include <ranges>

#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// OpenCL guarantees a kernel 64 KB of constant memory, and eight arguments in it.
constexpr int64_t kLargestInConstantMemory = int64_t{8} * 1024;

bool is_in_constant_memory(const VirtualDevice& device) { return device.memory_scope == "constant"; }

void settle(Node& constant, const VirtualDevice& reader) {
  constant.device = reader;
  constant.reason = "a constant lives where it is read";
  if (!is_in_constant_memory(reader) || constant.type().bytes() <= kLargestInConstantMemory) return;
  constant.device.memory_scope = "global";
  constant.reason += cat("; it is in global memory, since constant memory takes at most ",
                         kLargestInConstantMemory / 1024, " KB a tensor");
}

std::string memory_of(const VirtualDevice& device) {
  return cat(device, is_in_constant_memory(device) ? "/constant" : "");
}

/// By position; null for a node that nothing reads.
std::vector<const Node*> first_readers(const Graph& graph) {
  std::vector<const Node*> readers(graph.nodes().size());
  for (const NodePtr& node : std::views::reverse(graph.nodes())) {
    for (const Value input : node->inputs) readers[graph.position(input.node)] = node.get();
  }
  return readers;
}

class CopyInserter {
 public:
  /// `home` is where the graph's outputs are wanted: the host, or the device of a region's node.
  CopyInserter(const Graph& graph, PassContext& context, VirtualDevice home)
      : graph_(&graph),
        home_(std::move(home)),
        first_readers_(first_readers(graph)),
        editor_(graph, context, [this, &context](const Graph& region) {
          return CopyInserter(region, context, current_->device).run();
        }) {}

  Graph run() {
    for (const NodePtr& node : graph_->nodes()) {
      current_ = node.get();
      const NodePtr updated = editor_.updated(node);
      if (needs_nothing(*updated)) {
        editor_.builder().keep(updated);
        continue;
      }
      Node local = *updated;
      if (!local.device.is_constrained()) settle(local, first_reader_device(local));
      if (!local.is("device_copy")) {
        for (Value& input : local.inputs) input = bring(input, local.device, local.spans);
      }
      editor_.keep(node, std::move(local));
    }
    std::vector<Value> outputs = graph_->outputs();
    for (Value& output : outputs) output = bring(output, home_, graph_->producer(output).spans);
    return editor_.finish(std::move(outputs));
  }

 private:
  /// Whether the node has its device, and all its operands are there.
  bool needs_nothing(const Node& node) const {
    return node.device.is_constrained() && std::ranges::all_of(node.inputs, [&](Value input) {
             return editor_.builder().producer(input).device == node.device;
           });
  }

  const VirtualDevice& first_reader_device(const Node& constant) const {
    const Node* reader = first_readers_[graph_->position(constant.id)];
    return reader != nullptr ? reader->device : home_;
  }

  /// The value on `device`, for a reader with `spans`.
  Value bring(Value value, const VirtualDevice& device, const std::vector<SpanId>& spans) {
    Builder& builder = editor_.builder();
    const Node& producer = builder.producer(value);
    if (producer.is("constant")) return repeat(producer, device);
    if (producer.device.is_same_hardware(device)) return value;
    const auto [entry, is_new] = copies_.try_emplace({value, to_string(device)});
    Value& copy = entry->second;
    if (is_new) {
      builder.stamp({spans, device, cat("the value is made on ", producer.device, " and read on ", device)});
      copy = builder.op("device_copy", {value});
      builder.describe(copy, producer.results[value.index].equals, producer.results[value.index].labels);
    } else {
      builder.add_spans(copy.node, spans);
    }
    return copy;
  }

  /// Each device and memory scope gets its own constant, which is uploaded once and never copied.
  Value repeat(const Node& constant, const VirtualDevice& reader) {
    if (constant.device == reader && !is_in_constant_memory(reader)) return constant.value();
    Node twin = constant;
    settle(twin, reader);
    if (memory_of(twin.device) == memory_of(constant.device)) return constant.value();
    const auto [entry, is_new] = copies_.try_emplace({constant.value(), memory_of(twin.device)});
    if (is_new) {
      editor_.builder().stamp(stamp_of(twin));
      entry->second = editor_.builder().add("constant", std::move(twin)).value();
    }
    return entry->second;
  }

  const Graph* graph_;
  VirtualDevice home_;
  std::vector<const Node*> first_readers_;
  const Node* current_ = nullptr;
  GraphEditor editor_;
  std::map<std::pair<Value, std::string>, Value> copies_;
};

}  // namespace

Graph insert_copies(const Graph& graph, PassContext& context) {
  return CopyInserter(graph, context, VirtualDevice::host()).run();
}

}  // namespace spanlight
