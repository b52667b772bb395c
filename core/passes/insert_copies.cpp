#include <map>

#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// OpenCL guarantees a kernel 64 KB of constant memory, and eight arguments in it.
constexpr int64_t kLargestInConstantMemory = int64_t{8} * 1024;

void settle(Node& constant, const VirtualDevice& reader) {
  constant.device = reader;
  constant.reason = "a constant lives where it is read";
  if (reader.memory_scope != "constant" || constant.type().bytes() <= kLargestInConstantMemory) return;
  constant.device.memory_scope = "global";
  constant.reason += cat("; it is in global memory, since constant memory takes at most ",
                         kLargestInConstantMemory / 1024, " KB a tensor");
}

class CopyInserter {
 public:
  CopyInserter(const Graph& graph, PassContext& context)
      : graph_(&graph),
        uses_(graph),
        editor_(graph, context, [&context](const Graph& region) { return insert_copies(region, context); }) {}

  Graph run() {
    for (const NodePtr& node : graph_->nodes()) {
      Node local = *editor_.updated(node);
      if (!local.device.is_constrained()) settle(local, first_reader_device(local));
      if (!local.is("device_copy")) {
        for (Value& input : local.inputs) input = bring(input, local.device, local.spans);
      }
      editor_.keep(node, std::move(local));
    }
    std::vector<Value> outputs = graph_->outputs();
    for (Value& output : outputs)
      output = bring(output, VirtualDevice::host(), graph_->producer(output).spans);
    return editor_.finish(std::move(outputs));
  }

 private:
  const VirtualDevice& first_reader_device(const Node& constant) const {
    static const VirtualDevice host = VirtualDevice::host();
    const std::vector<NodeId>& readers = uses_.readers(constant.id);
    return readers.empty() ? host : (*graph_)[readers.front()].device;
  }

  /// The value on `device`, for a reader with `spans`.
  Value bring(Value value, const VirtualDevice& device, const std::vector<SpanId>& spans) {
    Builder& builder = editor_.builder();
    const Node& producer = builder.producer(value);
    if (producer.device.is_same_hardware(device)) return value;
    const auto [entry, is_new] = copies_.try_emplace({value, to_string(device)});
    Value& copy = entry->second;
    if (producer.is("constant")) {
      Node twin = producer;
      settle(twin, device);
      builder.stamp(stamp_of(twin));
      if (is_new) copy = builder.add("constant", std::move(twin)).value();
    } else if (is_new) {
      builder.stamp({spans, device, cat("the value is made on ", producer.device, " and read on ", device)});
      copy = builder.op("device_copy", {value});
      builder.describe(copy, producer.results[value.index].equals, producer.results[value.index].labels);
    } else {
      builder.add_spans(copy.node, spans);
    }
    return copy;
  }

  const Graph* graph_;
  Uses uses_;
  GraphEditor editor_;
  std::map<std::pair<Value, std::string>, Value> copies_;
};

}  // namespace

Graph insert_copies(const Graph& graph, PassContext& context) { return CopyInserter(graph, context).run(); }

}  // namespace spanlight
