// Quantized files, from torchao, PT2E and TorchScript: what their products compute in, and what they answer.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>

#include "app/session/session.h"
#include "core/ops/precisions.h"
#include "importer/formats/npz.h"
#include "tests/support/paths.h"

namespace spanlight::quantized_test {
namespace {

using testing::ElementsAre;

struct Case {
  std::string file;
  /// Of its products, between commas; `libtorch` for a model that does not run natively.
  std::string precisions;
  double tolerance = 0;
};

std::string fixture(const std::string& name) { return cat(test::fixture_dir("quantized_models"), '/', name); }
std::string stem_of(const std::string& file) { return file.substr(0, file.find('.')); }

ModelOptions options_for(const std::string& file) {
  return {.path = fixture(file), .inputs_path = fixture(stem_of(file) + "_inputs.npz")};
}

std::vector<Case> listed_cases() {
  std::ifstream list(fixture("cases.txt"));
  std::vector<Case> cases;
  for (Case next; list >> next.file >> next.precisions >> next.tolerance;) cases.push_back(next);
  return cases;
}

std::string precisions_of_products(const Graph& graph) {
  std::set<std::string> precisions;
  for (const Group& kernel : graph.groups()) {
    for (const NodeId id : kernel.nodes) {
      if (graph[id].backend == kLibTorch) precisions.insert("libtorch");
      if (graph[id].op->op_class == OpClass::Contraction) precisions.insert(precision_of(graph, kernel));
    }
  }
  return join(std::vector(precisions.begin(), precisions.end()), ",");
}

class QuantizedFile : public testing::TestWithParam<Case> {};

TEST_P(QuantizedFile, MultipliesItsCodesAndGivesPyTorchsAnswer) {
  const ModelOptions options = options_for(GetParam().file);
  Session session;
  EXPECT_EQ(precisions_of_products(session.stage({options, "final"})), GetParam().precisions);

  const Tensor got = session.run({.model = options, .repeat = 1, .threads = 1}).outputs.at(0);
  const Tensor wanted = read_arrays(fixture(stem_of(GetParam().file) + ".npz")).at(0).tensor;
  ASSERT_EQ(to_string(got.type), to_string(wanted.type));
  double largest = 0;
  for (int64_t at = 0; at < got.type.elements(); ++at)
    largest = std::max(largest, std::abs(wanted.number(at)));
  for (int64_t at = 0; at < got.type.elements(); ++at)
    ASSERT_NEAR(got.number(at), wanted.number(at), GetParam().tolerance * largest) << "at " << at;

  const VerifyReport report = session.verify({options});
  EXPECT_TRUE(report.passed) << report.summary;
}

INSTANTIATE_TEST_SUITE_P(Saved, QuantizedFile, testing::ValuesIn(listed_cases()),
                         [](const auto& tried) { return stem_of(tried.param.file); });

std::vector<std::string> parameters_of(const Origins& origins, const std::string& path) {
  std::vector<std::string> names;
  for (const Parameter& parameter : origins[origins.find_scope(path).value()].parameters)
    names.push_back(parameter.name);
  return names;
}

TEST(QuantizedFiles, PairsAreSingleOpsInTheLayerThatReadsThem) {
  const ModelOptions options = options_for("pt2e_static.pt2");
  Session session;
  const Origins origins = session.open(options).info.origins;
  std::vector<std::string> places;
  for (const Node* node : session.stage({options, "imported"}).all_nodes()) {
    if (origins[node->home()].source.starts_with("quantized_decomposed::") && !node->is("constant") &&
        !node->is("reshape"))
      places.push_back(cat(node->label(), " in ", origins.scope_path(node->home())));
  }
  // The model itself flattens the second pair's result, and returns the third's.
  EXPECT_THAT(places, ElementsAre("dequantize in first", "dequantize in last", "quantize in first",
                                  "dequantize in first", "quantize in first", "dequantize in first",
                                  "quantize in last", "dequantize in last"));
  EXPECT_THAT(parameters_of(origins, "last"),
              ElementsAre("last.bias", "last._frozen_param1", "last._scale_1", "last._zero_point_1"));
}

TEST(QuantizedFiles, TheTensorsInASubclassAreItsLayersParameters) {
  Session session;
  const ModelInfo info = session.open(options_for("by_nested_bytes.pt2")).info;
  EXPECT_THAT(parameters_of(info.origins, "layers.0"),
              testing::UnorderedElementsAre("layers.0.bias", "layers.0.weight.tensor_impl.qdata",
                                            "layers.0.weight.tensor_impl.scale",
                                            "layers.0.weight.tensor_impl.zero_point"));
  EXPECT_TRUE(info.problems.empty());
}

TEST(QuantizedFiles, ProblemsNamesTheOpThatKeepsAModelInLibTorch) {
  Session session;
  const std::vector<Problem> problems = session.open(options_for("unconverted_trace.pt")).info.problems;
  EXPECT_TRUE(std::ranges::any_of(problems, [](const Problem& problem) {
    return matches_glob("*stay in LibTorch*module.1 (quantized::layer_norm_0)*", problem.message);
  }));
}

}  // namespace
}  // namespace spanlight::quantized_test
