#include "tests/ui/test_model.h"

#include "core/ir/tensor.h"
#include "core/support/text.h"
#include "ui/logic/graph/card.h"

namespace spanlight::ui {
namespace {

TensorType square() { return {DType::Float32, {4, 4}}; }

}  // namespace

CallId ModelMaker::enter(const std::string& path) {
  return calls_.emplace_back(info.origins.add_call(info.origins.add_scope(path), calls_.back()));
}

SpanId ModelMaker::span(const std::string& source) {
  const SpanId id = info.origins.add_span({info.origins[calls_.back()].scope,
                                           calls_.back(),
                                           cat(source, '_', info.origins.spans().size()),
                                           {"/some/folder/net.py", 7, "y = f(x)"}});
  builder.stamp({{id}, VirtualDevice::host(), "the default device"});
  return id;
}

Value ModelMaker::input(const std::string& name) {
  span(name);
  return builder.input(name, square());
}

Value ModelMaker::op(const std::string& name, std::vector<Value> inputs) {
  span("aten::" + name);
  return builder.op(name, std::move(inputs));
}

Value ModelMaker::layer(const std::string& path, const std::string& name, std::vector<Value> inputs) {
  enter(path);
  const Value result = op(name, std::move(inputs));
  leave();
  return result;
}

Value ModelMaker::weight(const std::string& path, const std::string& key) {
  const ScopeId scope = info.origins.add_scope(path);
  const std::string name = path + ".weight";
  info.origins.add_parameter(scope, {name, square(), key});
  builder.stamp({{info.origins.add_span({scope, kRootCall, name})}});
  return builder.weight(name, std::make_shared<StoredTensor>(StoredTensor{key, square()}));
}

std::shared_ptr<const BoxTree> ModelMaker::finish(std::vector<Value> outputs, std::vector<Group> groups) {
  Graph graph = builder.finish(std::move(outputs));
  graph.set_groups(std::move(groups));
  return std::make_shared<const BoxTree>(std::make_shared<const ModelInfo>(info),
                                         std::make_shared<const StageIndex>("final", std::move(graph)));
}

std::shared_ptr<const BoxTree> residual_model() {
  ModelMaker maker;
  const Value x = maker.input("x");
  Value y = maker.layer("stem", "matmul", {x, maker.weight("stem", "tied")});
  maker.enter("norm");
  maker.builder.add_spans(y.node, {maker.span("aten::batch_norm")});
  maker.leave();
  std::vector<Group> groups{{"stem", {y.node}}};
  for (const std::string block : {"blocks.0", "blocks.1"}) {
    maker.enter(block);
    const Value product = maker.layer(block + ".fc", "matmul", {y, maker.weight(block + ".fc", block)});
    const Value active = maker.layer(block + ".act", "tanh", {product});
    const Value sum = maker.op("add", {active, y});
    y = maker.layer(block + ".act", "tanh", {sum});
    maker.leave();
    groups.push_back({block + " fused", {product.node, active.node, sum.node}, "a test says so"});
    groups.push_back({block + " last", {y.node}});
  }
  y = maker.layer("head", "matmul", {y, maker.weight("head", "tied")});
  groups.push_back({"head", {y.node}});
  return maker.finish({y}, groups);
}

RunReport profile_of(const StageIndex& stage) {
  RunReport report;
  for (const Group& group : stage.graph().groups()) {
    KernelProfile kernel{.name = group.name,
                         .device = "cpu:0",
                         .nodes = group.nodes,
                         .shares = share_by_cost(stage.graph(), group.nodes),
                         .median_ms = static_cast<double>(report.kernels.size() + 1)};
    for (const NodeId node : group.nodes) {
      kernel.spans.insert(kernel.spans.end(), stage.graph()[node].spans.begin(),
                          stage.graph()[node].spans.end());
    }
    report.kernels.push_back(kernel);
  }
  return report;
}

std::string outline_of(const BoxTree& tree, ItemId box) {
  std::vector<std::string> parts;
  for (const ItemId child : tree[box].children) {
    const Card card = card_of(tree, child, {});
    if (tree[child].kind() == ItemKind::Kernel) {
      parts.push_back(cat('{', outline_of(tree, child), '}'));
    } else if (tree[child].kind() == ItemKind::Views) {
      parts.push_back(cat('<', outline_of(tree, child), '>'));
    } else if (tree[child].is_box()) {
      parts.push_back(cat(card.title, '[', outline_of(tree, child), ']'));
    } else if (!card.ops.empty()) {
      parts.push_back(cat(card.title, ':', card.ops.front().text));
    } else {
      const bool bears_layer = !card.caption.empty() && card.caption.find("::") == std::string::npos;
      parts.push_back(bears_layer ? cat(card.caption, ':', card.title) : card.title);
    }
  }
  return join(parts, " ");
}

Scene scene_of(const std::shared_ptr<const BoxTree>& tree, const OpenBoxes& open) {
  LayeredEngine engine;
  Measures measures(*tree, {},
                    [](Font, const std::string& text) { return 6.0 * static_cast<double>(text.size()); });
  return arrange(tree, open, measures, engine);
}

std::vector<BackendInfo> usual_backends() {
  return {{kCpu, kNative, "CPU"},
          {DeviceKind("opencl"), kNative, "OpenCL", {"constant"}},
          {DeviceKind("cuda"), kNative, "CUDA", {"constant"}},
          {kCpu, Backend("dnnl"), "oneDNN"},
          {kCpu, kLibTorch, "LibTorch"}};
}

}  // namespace spanlight::ui
