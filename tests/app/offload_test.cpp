// Placement and offload from the rules to the answers.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <random>
#include <set>

#include "app/backends/backends.h"
#include "app/program/load.h"
#include "app/session/session.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/offload/dnnl/backend.h"
#include "tests/app/shell.h"
#include "tests/support/ir_parser.h"
#include "tests/support/numbers.h"
#include "tests/support/paths.h"
#include "tests/support/random_graph.h"

namespace spanlight::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

ModelOptions host_options(std::vector<OffloadRule> offloads = {}) {
  return {.offloads = std::move(offloads)};
}

bool has_opencl() {
  const std::vector<DeviceStatus> devices = survey_devices();
  return std::any_of(devices.begin(), devices.end(), [](const DeviceStatus& device) {
    return device.name == "opencl:0" && device.available;
  });
}

std::vector<Numbers> seeded_inputs(const Graph& graph, unsigned seed) {
  std::mt19937 generator(seed);
  std::vector<Numbers> inputs;
  for (const NodeId id : graph.inputs()) {
    for (double& number : inputs.emplace_back(graph[id].type().elements()))
      number = (static_cast<double>(generator() % 17) / 16) - 0.5;
  }
  return inputs;
}

/// The outputs for each set of inputs in turn, from one program.
std::vector<Numbers> answers(const ParsedGraph& parsed, const ModelOptions& options,
                             const std::vector<std::vector<Numbers>>& runs) {
  const auto program =
      load_program(lower({parsed.graph, parsed.origins, options, this_machine()}).stages.back().graph,
                   parsed.origins, {.devices = open_device});
  std::vector<Numbers> outputs;
  for (const std::vector<Numbers>& values : runs) {
    std::vector<Tensor> inputs;
    for (const NodeId id : parsed.graph->inputs()) {
      const TensorType& type = (*parsed.graph)[id].type();
      inputs.push_back(Tensor::from_values(type.dtype, type.shape, values[inputs.size()]));
    }
    for (const Tensor& output : program->run(inputs)) outputs.push_back(numbers_of(output));
  }
  return outputs;
}

void expect_native_answers(const ParsedGraph& parsed, const ModelOptions& options,
                           std::vector<std::vector<Numbers>> runs = {}) {
  if (runs.empty()) runs = {seeded_inputs(*parsed.graph, 1), seeded_inputs(*parsed.graph, 2)};
  const std::vector<Numbers> native = answers(parsed, host_options(), runs);
  const std::vector<Numbers> placed = answers(parsed, options, runs);
  for (size_t index = 0; index < native.size(); ++index) expect_close(placed[index], native[index]);
}

std::set<std::string> patterns_of(const ParsedGraph& parsed, const ModelOptions& options) {
  std::set<std::string> patterns;
  const Lowering lowering = lower({parsed.graph, parsed.origins, options, this_machine()});
  for (const Node* node : lowering.stages.back().graph->all_nodes()) {
    if (node->offload) patterns.insert(node->offload->pattern);
  }
  return patterns;
}

/// With `%` for the operand.
constexpr std::array kActivations{"relu(%)",
                                  "clamp(%, min=0, max=6)",
                                  "clamp(%, max=-0.25)",
                                  "leaky_relu(%, slope=0.1)",
                                  "leaky_relu(%, slope=0)",
                                  "gelu(%, approximate=none)",
                                  "gelu(%, approximate=tanh)",
                                  "silu(%)",
                                  "sigmoid(%)",
                                  "tanh(%)",
                                  "hardswish(%)"};

std::string applied(std::string activation, const std::string& operand) {
  return activation.insert(activation.find('%') + 1, operand);
}

/// A convolution or a product of seeded shapes, with some of a bias, a sum and an activation.
class RandomLayer {
 public:
  explicit RandomLayer(unsigned seed) : generator_(seed) {
    if (seed % 2 == 0) {
      convolve();
    } else {
      multiply();
    }
    const ParsedGraph head = parse_graph(text_ + " return %y");
    if (pick(2) == 0) {
      declare("other", "input", head.graph->type(head.graph->outputs()[0]).shape);
      text_ += pick(2) == 0 ? " %y = add(%y, %other)" : " %y = add(%other, %y)";
    }
    if (pick(3) > 0) text_ += " %y = " + applied(kActivations.at(pick(kActivations.size())), "y");
  }

  std::string text() const { return text_ + " return %y"; }

 private:
  int64_t pick(int64_t count) { return static_cast<int64_t>(generator_() % count); }

  /// Half of them lie in memory in another order.
  void declare(const std::string& name, const std::string& op, Shape shape) {
    Axes order = TensorType{DType::Float32, shape, {}}.order();
    if (pick(2) == 0) std::shuffle(order.begin(), order.end(), generator_);
    Shape stored(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) stored[order[axis]] = shape[axis];
    text_ += cat(" %", name, " = ", op, "(name=", name, ") : f32", stored, " %", name, " = transpose(%", name,
                 ", order=", order, ')');
  }

  std::string weight_kind() { return pick(3) == 0 ? "input" : "constant"; }

  void convolve() {
    const int64_t groups = std::array{1, 1, 2, 8}.at(pick(4));
    const int64_t channels = groups == 8 ? 1 : 1 + pick(19);
    const int64_t filters = groups * (groups == 8 ? 1 + pick(2) : 1 + pick(19));
    declare("x", "input", {1 + pick(2), groups * channels, 5 + pick(6), 5 + pick(6)});
    declare("w", weight_kind(), {filters, channels, 1 + pick(3), 1 + pick(3)});
    const bool has_bias = pick(2) == 0;
    if (has_bias) declare("b", weight_kind(), {filters});
    text_ += cat(" %y = conv2d(%x, %w", has_bias ? ", %b" : "", ", stride=", Shape{1 + pick(2), 1 + pick(3)},
                 ", padding=", Shape{pick(4), pick(2), pick(2), pick(4)},
                 ", dilation=", Shape{1 + pick(2), 1 + pick(2)}, ", groups=", groups, ')');
  }

  void multiply() {
    const auto batched = [&](const Shape& matrix) {
      Shape shape{pick(2) == 0 ? 1 : 2, pick(2) == 0 ? 1 : 3, matrix[0], matrix[1]};
      shape.erase(shape.begin(), shape.begin() + pick(3));
      return shape;
    };
    const int64_t depth = 1 + pick(40);
    const int64_t columns = 1 + pick(70);
    declare("x", "input", batched({1 + pick(9), depth}));
    declare("w", weight_kind(), batched({depth, columns}));
    text_ += " %y = matmul(%x, %w)";
    if (pick(3) == 0) return;
    declare("b", weight_kind(), {columns});
    text_ += " %y = add(%y, %b)";
  }

  std::mt19937 generator_;
  std::string text_;
};

TEST(Dnnl, GivesNativeAnswersOnSeededLayers) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    const std::string text = RandomLayer(seed).text();
    SCOPED_TRACE(text);
    const ParsedGraph parsed = parse_graph(text);
    ModelOptions options = host_options({{"", kDnnl}});
    options.optimization = seed % 5 == 0 ? 0 : 2;
    EXPECT_EQ(patterns_of(parsed, options).size(), 1U);
    expect_native_answers(parsed, options);
  }
}

TEST(Dnnl, KeepsNanAndInfinityThroughEveryActivation) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Numbers extremes{std::nan(""), kInfinity, -kInfinity, 1e30, -1e30, 100, -100, 0};
  // Wide enough for oneDNN's vector kernels. Each row of the image holds one of the extremes.
  Numbers image(size_t{16} * 8 * 16);
  for (size_t offset = 0; offset < image.size(); ++offset) image[offset] = extremes[offset / 16 % 8];
  for (const char* anchor :
       {"f32[16,32] %y = matmul(%x, %w)",
        "f32[32,16,1,1] %y = conv2d(%x, %w, stride=[1,1], padding=[0,0,0,0], dilation=[1,1], groups=1)"}) {
    for (const char* activation : kActivations) {
      const std::string text = cat("%x = input(name=x) : f32[1,16,8,16] %w = constant(name=w) : ", anchor,
                                   " %z = ", applied(activation, "y"), " return %z");
      SCOPED_TRACE(text);
      expect_native_answers(parse_graph(text), host_options({{"", kDnnl}}), {{image}});
    }
  }
}

TEST(Dnnl, LayersThatShareAKernelKeepTheirOwnWeights) {
  const ParsedGraph parsed = parse_graph(R"(
    %x = input(name=x) : f32[4,32]  %v = constant(name=v) : f32[32,32]  %w = constant(name=w) : f32[32,32]
    %a = matmul(%x, %v)  %b = matmul(%x, %w)  return %a, %b)");
  expect_native_answers(parsed, host_options({{"", kDnnl}}));
}

/// Square matrices that read any earlier ones, so that paths part and meet again.
std::string random_web(unsigned seed) {
  std::mt19937 generator(seed);
  std::string text = "%0 = input(name=x) : f32[4,4] %1 = constant(name=w) : f32[4,4]";
  constexpr unsigned kLast = 15;
  for (unsigned next = 2; next <= kLast; ++next) {
    const char* op = std::array{"matmul", "matmul", "add", "tanh", "neg"}.at(generator() % 5);
    text += cat(" %", next, " = ", op, "(%", next - 1 - (generator() % 2));
    if (op[0] == 'm' || op[0] == 'a') text += cat(", %", generator() % next);
    text += cat(") from layer", next);
  }
  return cat(text, " return %", kLast, ", %", kLast - 1);
}

ModelOptions random_rules(const Origins& origins, unsigned seed, const std::vector<std::string>& devices) {
  std::mt19937 generator(seed);
  ModelOptions options = host_options();
  options.optimization = static_cast<int>(seed % 3);
  for (const Scope& scope : origins.scopes()) {
    options.placements.push_back({scope.path, parse_device(devices[generator() % devices.size()])});
    options.offloads.push_back({scope.path, generator() % 4 == 0 ? kNative : kDnnl});
  }
  return options;
}

/// Shrinks each region to a point, and then peels off the points that wait for no other.
bool regions_form_a_cycle(const Graph& graph) {
  const auto point = [&](NodeId id) {
    return graph[id].offload ? -1 - int64_t{graph[id].offload->region} : int64_t{id.value};
  };
  std::map<int64_t, std::set<int64_t>> waits_for;
  for (const NodePtr& node : graph.nodes()) {
    std::set<int64_t>& producers = waits_for[point(node->id)];
    for (const Value input : node->inputs) producers.insert(point(input.node));
    producers.erase(point(node->id));
  }
  const auto is_waiting = [&](int64_t other) { return waits_for.contains(other); };
  const auto is_ready = [&](const auto& entry) {
    return std::none_of(entry.second.begin(), entry.second.end(), is_waiting);
  };
  while (std::erase_if(waits_for, is_ready) > 0) {
  }
  return !waits_for.empty();
}

void expect_sound_plan(const ParsedGraph& parsed, const ModelOptions& options) {
  const Lowering lowering = lower({parsed.graph, parsed.origins, options, this_machine()});
  const Graph& final_graph = *lowering.stages.back().graph;
  std::set<SpanId> accounted;
  for (const Stage& stage : lowering.stages) {
    for (const Removal& removal : stage.removals) accounted.insert(removal.span);
  }
  for (const NodePtr& node : final_graph.nodes()) {
    accounted.insert(node->spans.begin(), node->spans.end());
    EXPECT_FALSE(node->reason.empty());
    EXPECT_TRUE(node->backend == kNative || node->device.is_host());
    for (const Value input : node->inputs)
      EXPECT_NE(final_graph.producer(input).device.is_same_hardware(node->device), node->is("device_copy"));
  }
  EXPECT_EQ(accounted.size(), parsed.origins.spans().size());
  EXPECT_FALSE(regions_form_a_cycle(final_graph));

  const auto planned = std::find_if(lowering.stages.begin(), lowering.stages.end(),
                                    [](const Stage& stage) { return stage.name == "insert_copies"; });
  const LoweringJob again{planned->graph, parsed.origins, options, this_machine()};
  for (const char* pass : {"place", "match_patterns", "insert_copies"})
    EXPECT_EQ(run_pass(pass, again).graph->nodes(), planned->graph->nodes());
}

std::string random_text(unsigned seed) { return seed % 2 == 0 ? RandomGraph(seed).text() : random_web(seed); }

TEST(Placement, RandomRulesGiveASoundPlanThatPlanningAgainLeavesAlone) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const ParsedGraph parsed = parse_graph(random_text(seed));
    expect_sound_plan(parsed,
                      random_rules(parsed.origins, seed,
                                   {"cpu", "cpu", "cpu", "cpu", "opencl", "opencl/constant", "cuda"}));
  }
}

void expect_native_answers_at_random(unsigned seeds, const std::vector<std::string>& devices) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(random_text(seed));
    const ParsedGraph parsed = parse_graph(random_text(seed));
    expect_native_answers(parsed, random_rules(parsed.origins, seed, devices));
  }
}

TEST(Placement, RandomOffloadsGiveTheSameAnswers) { expect_native_answers_at_random(12, {"cpu"}); }

TEST(Placement, RandomDevicesGiveTheSameAnswers) {
  if (!has_opencl()) GTEST_SKIP() << "There is no OpenCL device.";
  expect_native_answers_at_random(4, {"cpu", "cpu", "opencl", "opencl/constant"});
}

TEST(Placement, ControlFlowRunsOnAnotherDeviceAndAcrossDevices) {
  if (!has_opencl()) GTEST_SKIP() << "There is no OpenCL device.";
  const ParsedGraph parsed = parse_graph(R"(
    %x = input(name=x) : f32[]  %flag = input(name=flag) : bool[]
    %start = abs(%x) from device
    %loop = while(%start, %start) : f32[], f32[]
    { %a = input(name=a) : f32[]  %b = input(name=b) : f32[]  %more = lt(%b, 50)  return %more }
    { %c = input(name=c) : f32[]  %d = input(name=d) : f32[]  %next = add(%c, %d)  return %d, %next }
    %chosen = if(%flag, %loop.0) : f32[]
    { %e = input(name=e) : f32[]  return %e }
    { %f = input(name=f) : f32[]  %g = neg(%f) from host  return %g }
    return %chosen, %loop.1)");
  ModelOptions options = host_options();
  options.placements = {{"device", parse_device("opencl")}};
  expect_native_answers(parsed, options, {{{-1}, {1}}, {{2}, {0}}, {{70}, {1}}});
}

ModelOptions model(const std::string& name, const std::vector<std::string>& rules) {
  return {.path = cat(fixture_dir("command_models"), '/', name), .offloads = offloads(rules)};
}

TEST(LibTorchRule, SwapsInPlaceOpsAndViewsAndKeepsTheAnswer) {
  for (const char* name : {"model.pt2", "causal.pt2", "writer.pt2", "writer.pt"}) {
    SCOPED_TRACE(name);
    Session session;
    const std::vector<Tensor> native = session.run({.model = model(name, {}), .repeat = 1}).outputs;
    const ModelOptions swapped = model(name, {"libtorch"});
    const std::vector<Tensor> outputs = session.run({.model = swapped, .repeat = 1}).outputs;
    for (size_t index = 0; index < native.size(); ++index)
      expect_close(numbers_of(outputs[index]), numbers_of(native[index]));
    size_t swaps = 0;
    for (const OffloadEntry& entry : session.offloads({swapped}).entries) {
      swaps += entry.backend == kLibTorch ? 1 : 0;
      if (entry.backend == kLibTorch || entry.device.empty()) continue;
      EXPECT_THAT(entry.reason, HasSubstr("a write through a view")) << entry.op;
    }
    EXPECT_GT(swaps, 2U);
  }
}

TEST(Rules, ChangeWithoutReadingConvertingOrCompiling) {
  std::vector<std::string> activities;
  Session session([&](const std::string& activity, int64_t, int64_t) { activities.push_back(activity); });
  const Graph* imported = &session.stage({model("model.pt2", {}), "imported"});
  EXPECT_THAT(activities, Contains("Converting"));
  activities.clear();
  ModelOptions changed = model("model.pt2", {"stem=dnnl", "head=libtorch"});
  changed.placements = placements({"stem.2=cuda:0"});
  changed.optimization = 1;
  EXPECT_EQ(&session.stage({changed, "imported"}), imported);
  EXPECT_EQ(activities, std::vector<std::string>{"Optimising"});

  const Graph& swapped = session.stage({changed, "call_libtorch"});
  const Origins& origins = session.open(changed).info.origins;
  for (const NodePtr& node : imported->nodes())
    EXPECT_EQ(swapped.contains(node->id), node->is("constant") || origins.scope_path(node->home()) != "head");
}

}  // namespace
}  // namespace spanlight::test
