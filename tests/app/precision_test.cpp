// Precision rules from the file to the outputs: what they cost, what they change and what they leave alone.
#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "app/session/session.h"
#include "app/verify/comparison.h"
#include "codegen/llvm/cpu_device.h"
#include "core/ops/op.h"
#include "core/ops/precisions.h"
#include "tests/app/shell.h"
#include "tests/support/error_of.h"

namespace spanlight::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// The most that each may cost on these models, as `relative_distance` gives it.
const std::vector<std::pair<std::string, double>> kCosts{
    {"float16", 0.002}, {"bfloat16", 0.015}, {"w8", 0.015}, {"int8", 0.03}, {"w4", 0.25}};

Tensor output_of(const ModelOptions& model) { return Session().run({model, 1, 1}).outputs.at(0); }

double cost_of(const ModelOptions& model, const Tensor& exact) {
  return relative_distance(output_of(model), exact).value();
}

bool is_product(const Node& node) { return node.op->op_class == OpClass::Contraction; }

/// The first node of a layer that is as asked, or that is a product.
const Node& node_of(Session& session, const StageRequest& request, const std::string& layer,
                    const std::function<bool(const Node&)>& is_sought = is_product) {
  const Origins& origins = session.open(request.model).info.origins;
  for (const Node* node : session.stage(request).all_nodes()) {
    if (is_sought(*node) && origins.scope_path(node->home()) == layer) return *node;
  }
  fail(layer, " has no such node");
}

/// That of each product of a layer, as `inspect` gives it.
std::set<std::string> precisions_in(const Json& inspected, const std::string& layer) {
  std::set<std::string> precisions;
  for (const Json& node : inspected["nodes"]) {
    const std::string op = node["op"];
    if ((op == "conv2d" || op.ends_with("matmul")) && node["spans"][0]["scope"] == layer)
      precisions.insert(node["precision"].get<std::string>());
  }
  return precisions;
}

TEST(Precision, CostsNoMoreThanItShould) {
  for (const char* name : {"images", "transformer", "control"}) {
    const Tensor exact = output_of(precision_model(name));
    EXPECT_EQ(cost_of(precision_model(name, {"float32"}), exact), 0) << name;
    for (const auto& [precision, most] : kCosts) {
      SCOPED_TRACE(cat(name, " in ", precision));
      const Tensor output = output_of(precision_model(name, {precision}));
      EXPECT_EQ(output.type, exact.type);
      EXPECT_THAT(relative_distance(output, exact).value(),
                  testing::AllOf(testing::Gt(most / 200), testing::Lt(most)));
    }
  }
}

TEST(Precision, MeansTheSameWithoutOptimisingAndOnOpenCl) {
  for (const char* name : {"images", "transformer"}) {
    const Tensor exact = output_of(precision_model(name));
    for (const auto& [precision, most] : kCosts) {
      SCOPED_TRACE(cat(name, " in ", precision));
      ModelOptions model = precision_model(name, {precision});
      model.optimization = 0;
      EXPECT_THAT(cost_of(model, exact), testing::AllOf(testing::Gt(most / 200), testing::Lt(most)));
    }
  }
  // Each kernel takes OpenCL a while to compile.
  for (const auto& [name, precision] :
       {std::pair{"images", "int8"}, {"control", "w4"}, {"control", "bfloat16"}}) {
    SCOPED_TRACE(cat(name, " in ", precision));
    ModelOptions model = precision_model(name, {precision});
    const Tensor on_cpu = output_of(model);
    model.device = parse_device("opencl:0");
    EXPECT_LT(cost_of(model, on_cpu), 0.002);
    const VerifyReport report = Session().verify({model});
    EXPECT_TRUE(report.passed) << report.summary;
  }
}

TEST(Precision, Tf32IsForAGpuAndCostsWhatFloat16Does) {
  ModelOptions model = precision_model("transformer", {"tf32"});
  const Tensor exact = output_of(precision_model("transformer"));
  EXPECT_EQ(cost_of(model, exact), 0);
  model.device = parse_device("opencl:0");
  EXPECT_THAT(cost_of(model, exact), testing::AllOf(testing::Gt(1e-5), testing::Lt(kCosts.front().second)));
  Session session;
  const StageRequest request{model, kFinalStage};
  EXPECT_EQ(precision_of(session.stage(request), node_of(session, request, "mlp.3")), "tf32");
  const VerifyReport report = session.verify({model});
  EXPECT_TRUE(report.passed) << report.summary;
}

TEST(Precision, AGpuTakesAnOddNumberOfKeysInBfloat16) {
  for (const auto& [device, wanted] : {std::pair{"cpu:0", 1}, {"cuda:0", 0}}) {
    ModelOptions model = precision_model("transformer", {"bfloat16"});
    model.device = parse_device(device);
    Session session;
    const Graph& graph = session.stage({model, kFinalStage});
    const auto is_left_wide = [&](const Node* node) {
      return is_product(*node) && precision_of(graph, *node) == "float32";
    };
    EXPECT_EQ(std::ranges::count_if(graph.all_nodes(), is_left_wide), wanted) << device;
  }
}

TEST(Precision, AttentionUnderInt8TakesBfloat16WhereTheProcessorHasIt) {
  Session session;
  const StageRequest request{precision_model("transformer", {"int8"}), kFinalStage};
  const Node& scores = node_of(session, request, "");
  EXPECT_EQ(precision_of(session.stage(request), scores),
            host_target().has_avx512_bf16 ? "bfloat16" : "float32");
  // Both products say why, also the one whose odd sum keeps it from bfloat16.
  const auto names_the_cause = [](const Node* node) {
    return is_product(*node) && node->reason.find("no weight") != std::string::npos;
  };
  EXPECT_EQ(std::ranges::count_if(session.stage(request).all_nodes(), names_the_cause), 2);
}

TEST(Precision, Int8LeavesOtherProductsWithoutAWeightAloneAndTrustsNoBoundPastAnInteger) {
  const std::vector<Tensor> exact = Session().run({precision_model("coordinates"), 1, 1}).outputs;
  const std::vector<Tensor> got = Session().run({precision_model("coordinates", {"int8"}), 1, 1}).outputs;
  EXPECT_EQ(relative_distance(got.at(0), exact.at(0)), 0);
  EXPECT_LT(relative_distance(got.at(1), exact.at(1)).value(), 0.03);
}

TEST(Precision, AttentionSavedInBfloat16FindsItsScoresInThat) {
  Session session;
  const StageRequest request{precision_model("attention_bfloat16"), kFinalStage};
  EXPECT_EQ(precision_of(session.stage(request), node_of(session, request, "")), "bfloat16");
  const VerifyReport report = session.verify({request.model});
  EXPECT_TRUE(report.passed) << report.summary;
}

TEST(Precision, VerifyAllowsForWeightsThatAreRoundedBeforeTheirTotalIsKnown) {
  const VerifyReport report = Session().verify({precision_model("attention", {"bfloat16"})});
  EXPECT_TRUE(report.passed) << report.summary;
}

TEST(Precision, Int8ClipsNothingOfAnActivationAndWastesFewCodesBelowZero) {
  const Tensor exact = output_of(precision_model("activated"));
  const Tensor rounded = output_of(precision_model("activated", {"int8"}));
  const int64_t columns = exact.type.shape[1];
  for (int64_t row = 0; row < exact.type.shape[0]; ++row) {
    double largest = 0;
    double error = 0;
    for (int64_t at = row * columns; at < (row + 1) * columns; ++at) {
      largest = std::max(largest, std::abs(exact.number(at)));
      error = std::max(error, std::abs(rounded.number(at) - exact.number(at)));
    }
    const double step = (largest + std::min(largest, 0.28)) / 255;
    EXPECT_THAT(error, testing::AllOf(testing::Gt(step / 8), testing::Lt(step * 0.51))) << row;
  }
}

TEST(Precision, WideGroupsTakeItOnEveryDevice) {
  const Tensor exact = output_of(precision_model("groups"));
  for (const char* device : {"cpu:0", "opencl:0"}) {
    for (const char* precision : {"bfloat16", "int8"}) {
      SCOPED_TRACE(cat(precision, " on ", device));
      ModelOptions model = precision_model("groups", {precision});
      model.device = parse_device(device);
      Session session;
      const StageRequest request{model, kFinalStage};
      for (const auto& [layer, expected] : {std::pair{"narrow", "float32"},
                                            {"wide", precision},
                                            {"halves", precision},
                                            {"uneven", "float32"}})
        EXPECT_EQ(precision_of(session.stage(request), node_of(session, request, layer)), expected) << layer;
      EXPECT_LT(relative_distance(session.run({model, 1, 1}).outputs.at(0), exact).value(), 0.03);
      const VerifyReport report = session.verify({model});
      EXPECT_TRUE(report.passed) << report.summary;
    }
  }
}

TEST(Precision, SparesTheOtherReadersThatItWouldHarm) {
  for (const char* precision : {"bfloat16", "int8"}) {
    SCOPED_TRACE(precision);
    EXPECT_EQ(cost_of(precision_model("indexing", {precision}), output_of(precision_model("indexing"))), 0);
    const VerifyReport report = Session().verify({precision_model("pooling", {precision})});
    EXPECT_TRUE(report.passed) << report.summary;
  }
}

TEST(Precision, AZeroPointByRowIsTakenOffInTheProductsKernel) {
  Session session;
  const StageRequest request{precision_model("transformer", {"int8"}), kFinalStage};
  const Graph& graph = session.stage(request);
  const auto is_excess = [](const Node& node) { return node.is("mul") && node.type().dtype == DType::Int32; };
  const Node& excess = node_of(session, request, "mlp.3", is_excess);
  EXPECT_EQ(excess.type().shape, (Shape{2, 9, 64}));
  const auto kernels = graph.groups_by_node();
  EXPECT_EQ(kernels.at(excess.id), kernels.at(node_of(session, request, "mlp.3").id));
}

TEST(Precision, PaddingASumAddsNoFlops) {
  const auto work = [](const std::string& precision) {
    Session session;
    const StageRequest request{precision_model("images", {precision}), kFinalStage};
    return flops(session.stage(request), node_of(session, request, "stem.0"));
  };
  EXPECT_EQ(work("int8"), 2 * (2 * 16 * 20 * 20) * (3 * 3 * 3));
  EXPECT_EQ(work("bfloat16"), work("int8"));
}

TEST(Precision, SaysWhereInt8LosesNaNs) {
  ModelOptions model = precision_model("images", {"int8"});
  const std::filesystem::path folder = std::filesystem::path(model.path).parent_path();
  model.samples_path = folder / "nan_samples.npz";
  EXPECT_THAT(Session().open(model).info.problems,
              testing::Contains(testing::Field(&Problem::message, HasSubstr("saw no finite number"))));
  model.samples_path = folder / "samples.npz";
  model.inputs_path = folder / "nan_input.npz";
  EXPECT_THAT(Session().verify({model}).summary, HasSubstr("has 0 NaNs, where PyTorch's has 20"));
}

TEST(Precision, ModelsSavedIn16BitsKeepTheirInputsAndOutputs) {
  for (const char* name : {"images", "transformer"}) {
    const Tensor exact = output_of(precision_model(name));
    for (const DType saved : {DType::BFloat16, DType::Float16}) {
      for (const char* precision : {"float32", saved == DType::Float16 ? "bfloat16" : "float16", "int8"}) {
        SCOPED_TRACE(cat(name, " saved in ", saved, ", in ", precision));
        const ModelOptions model = precision_model(cat(name, '_', torch_name(saved)), {precision});
        Session session;
        const Graph& graph = session.stage({model, kFinalStage});
        EXPECT_EQ(graph[graph.inputs().at(0)].type().dtype, saved);
        const Node& product =
            node_of(session, {model, kFinalStage}, name == std::string("images") ? "first" : "qkv");
        EXPECT_EQ(precision_of(graph, product), precision);
        const Tensor output = session.run({model, 1, 1}).outputs.at(0);
        EXPECT_EQ(output.type.dtype, saved);
        EXPECT_LT(relative_distance(output, exact).value(), 0.04);
        const VerifyReport report = session.verify({model});
        EXPECT_TRUE(report.passed) << report.summary;
      }
    }
  }
}

TEST(Precision, TheLastMatchingRuleWinsAndInspectAndProfileSaySo) {
  const std::vector<std::string> rules{"int8", "mlp=w4", "mlp.3=saved", "out=bfloat16"};
  const ModelOptions model = precision_model("transformer", rules);
  const Outcome inspected = spanlight(
      cat("inspect --json --stage final ", model.path, " --precision ", join(rules, " --precision ")));
  ASSERT_EQ(inspected.status, 0) << inspected.err;
  Session session;
  const RunReport profile = session.run({model, 1, 1, true}).report;
  for (const auto& [layer, precision] :
       {std::pair{"qkv", "int8"}, {"out", "bfloat16"}, {"mlp.1", "w4"}, {"mlp.3", "float32"}}) {
    SCOPED_TRACE(layer);
    EXPECT_THAT(precisions_in(inspected.json(), layer), ElementsAre(precision));
    const NodeId product = node_of(session, {model, kFinalStage}, layer).id;
    const auto kernel = std::ranges::find_if(profile.kernels, [&](const KernelProfile& one) {
      return std::ranges::count(one.nodes, product) > 0;
    });
    ASSERT_NE(kernel, profile.kernels.end());
    EXPECT_EQ(kernel->precision, precision);
    EXPECT_NE(kernel->instructions, "");
  }
}

TEST(Precision, ALayerThatKeepsItsOwnSaysWhy) {
  struct Refusal {
    const char* model;
    const char* precision;
    const char* layer;
    const char* reason;
  };
  for (const auto& [name, precision, layer, reason] :
       {Refusal{"images", "int8", "depthwise", "depthwise"},
        Refusal{"images", "w4", "first", "would not gain"}, Refusal{"transformer", "w8", "", "no weight"},
        Refusal{"images", "tf32", "first", "only a GPU"}, Refusal{"loud", "w4", "0", "no whole groups"}}) {
    Session session;
    const StageRequest request{precision_model(name, {precision}), kFinalStage};
    const Node& product = node_of(session, request, layer);
    EXPECT_EQ(precision_of(session.stage(request), product), "float32") << layer;
    EXPECT_THAT(product.reason, testing::AllOf(HasSubstr("gives way"), HasSubstr(reason)));
  }
}

TEST(Precision, ValuesStayIn8BitsBetweenConvolutions) {
  Session session;
  const ModelOptions model = precision_model("images", {"int8"});
  const Graph& graph = session.stage({model, kFinalStage});
  const auto kernels = graph.groups_by_node();
  for (const char* layer : {"stem.0", "first", "second", "left", "right"}) {
    const Group& kernel = *kernels.at(node_of(session, {model, kFinalStage}, layer).id);
    EXPECT_EQ(graph[kernel.nodes.back()].type().dtype, DType::UInt8) << layer;
  }
  // Only the model's input, and the rows of its last product, are quantized apart.
  std::vector<Shape> converted;
  for (const Group& kernel : graph.groups()) {
    const auto converts = [&](NodeId id) { return is_conversion(graph, graph[id]); };
    if (kernel.plan.kind == KernelKind::Map && std::ranges::any_of(kernel.nodes, converts))
      converted.push_back(graph[kernel.nodes.back()].type().shape);
  }
  EXPECT_THAT(converted, ElementsAre(Shape{2, 4, 20, 20}, Shape{2, 64}));
}

TEST(Precision, PackedWeightsTakeLittleMoreThanTheirNominalBytes) {
  for (const auto& [precision, bits] :
       {std::pair{"bfloat16", 16}, {"float16", 16}, {"int8", 8}, {"w8", 8}, {"w4", 4}}) {
    Session session;
    int64_t bytes = 0;
    for (const NodePtr& node : session.stage({precision_model("wide", {precision}), kFinalStage}).nodes())
      bytes += node->is("constant") ? node->type().bytes() : 0;
    const int64_t nominal = int64_t{1024} * 512 * bits / 8;
    EXPECT_GE(bytes, nominal) << precision;
    EXPECT_LE(bytes, nominal * 11 / 10) << precision;
  }
}

TEST(Samples, DecideTheScales) {
  const Tensor exact = output_of(precision_model("images"));
  ModelOptions model = precision_model("images", {"int8"});
  const auto warns = [&] {
    Session session;
    return std::ranges::any_of(session.open(model).info.problems, [](const Problem& problem) {
      return problem.message.find("--samples") != std::string::npos;
    });
  };
  EXPECT_TRUE(warns());
  model.samples_path = precision_file("samples.npz");
  EXPECT_FALSE(warns());
  const double cost = cost_of(model, exact);
  EXPECT_LT(cost, 0.03);
  // The real input then lies far outside the grid.
  model.samples_path = precision_file("quiet_samples.npz");
  EXPECT_GT(cost_of(model, exact), 5 * cost);
  EXPECT_TRUE(Session().verify({model}).passed);
}

TEST(Samples, ThatDoNotFitOrAreMissingAreRefused) {
  ModelOptions model = precision_model("images", {"int8"});
  model.samples_path = precision_file("one_input.npz");
  EXPECT_THAT(error_of([&] { output_of(model); }), HasSubstr("[2,3,20,20] with one more leading axis"));
  model.samples_path = precision_file("absent.npz");
  EXPECT_THAT(error_of([&] { output_of(model); }), HasSubstr("absent.npz"));
}

TEST(Samples, AreRunAgainOnlyWhereTheScalesMayChange) {
  std::vector<std::string> activities;
  Session session([&](const std::string& activity, int64_t, int64_t) { activities.push_back(activity); });
  ModelOptions model = precision_model("images", {"bfloat16"});
  const auto calibrates = [&] {
    activities.clear();
    session.open(model);
    return std::ranges::count(activities, "Calibrating") > 0;
  };
  EXPECT_FALSE(calibrates());
  model.precisions = {{"", Precision::Int8}};
  EXPECT_TRUE(calibrates());
  EXPECT_FALSE(calibrates());
  model.seed = 1;
  EXPECT_TRUE(calibrates());
  model.samples_path = precision_file("samples.npz");
  EXPECT_TRUE(calibrates());
  model.seed = 2;
  EXPECT_FALSE(calibrates());
  model.samples_path = precision_file("quiet_samples.npz");
  EXPECT_TRUE(calibrates());
  model.samples_path.clear();
  EXPECT_TRUE(calibrates());
}

TEST(Precision, ANarrowValueIsShownAsItIsHeld) {
  const auto relu_of = [](const char* precision) {
    Session session;
    const ModelOptions model = precision_model("images", {precision});
    const Node& relu =
        node_of(session, {model, kImportedStage}, "stem.2", [](const Node& node) { return node.is("relu"); });
    return session.tensor({.model = model, .stage = kImportedStage, .value = relu.value()});
  };
  const TensorReport exact = relu_of("saved");
  const TensorReport halves = relu_of("bfloat16");
  EXPECT_EQ(halves.type.dtype, DType::BFloat16);
  EXPECT_NEAR(halves.mean, exact.mean, exact.mean / 100);
  EXPECT_THAT(halves.notes, Contains(HasSubstr("float32 value in bfloat16")));
  const TensorReport codes = relu_of("int8");
  EXPECT_EQ(codes.type.dtype, DType::UInt8);
  ASSERT_THAT(codes.notes, ElementsAre(HasSubstr("These are codes. Each stands for code × ")));
  const double scale = std::stod(split(codes.notes[0], ' ').back());
  EXPECT_NEAR(codes.mean * scale, exact.mean, exact.mean / 50);
}

}  // namespace
}  // namespace spanlight::test
