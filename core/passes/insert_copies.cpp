#include <map>

#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

class CopyInserter {
 public:
  CopyInserter(const Graph& graph, PassContext& context)
      : graph_(&graph),
        uses_(graph),
        editor_(graph, context, [&context](const Graph& region) { return insert_copies(region, context); }) {}

  Graph run() {
    for (const NodePtr& node : graph_->nodes()) {
      Node local = *editor_.updated(node);
      if (!local.device.is_constrained()) settle(local);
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
  void settle(Node& constant) const {
    const std::vector<NodeId>& readers = uses_.readers(constant.id);
    constant.device = readers.empty() ? VirtualDevice::host() : (*graph_)[readers.front()].device;
    constant.reason = "a constant lives where it is read";
  }

  /// The value on `device`, for a reader with `spans`.
  Value bring(Value value, const VirtualDevice& device, const std::vector<SpanId>& spans) {
    Builder& builder = editor_.builder();
    const Node& producer = builder.producer(value);
    if (producer.device == device) return value;
    const auto [entry, is_new] = copies_.try_emplace({value, to_string(device)});
    Value& copy = entry->second;
    if (producer.is("constant")) {
      builder.stamp({producer.spans, device, {}});
      if (is_new) copy = builder.add("constant", producer).value();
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
