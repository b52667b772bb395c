// `spanlight accuracy` on models whose answers are planted, and the sums that it rests on.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "app/accuracy/output_error.h"
#include "app/session/session.h"
#include "app/verify/comparison.h"
#include "tests/app/shell.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::string accuracy_file(const std::string& name) { return fixture_dir("accuracy_models") + '/' + name; }

Json accuracy_of(const std::string& path, const std::string& options = "") {
  const Outcome outcome = spanlight(cat("accuracy --json ", path, ' ', options));
  require(outcome.status == 0, outcome.err);
  return outcome.json();
}

Json accuracy_layer(const Json& report, const std::string& scope) {
  for (const Json& layer : report["layers"]) {
    if (layer["scope"] == scope) return layer;
  }
  fail("There is no layer ", scope, " in ", dump(report["layers"]));
}

/// The layers with more noise of their own than float32's rounding explains.
std::vector<std::string> noisy_layers(const Json& report) {
  std::vector<std::string> scopes;
  for (const Json& layer : report["layers"]) {
    if (layer["own_sqnr_db"] < 110) scopes.push_back(layer["scope"]);
  }
  return scopes;
}

Tensor float_rows(int64_t rows, const std::vector<double>& values) {
  return Tensor::from_values(DType::Float32, {rows, std::ssize(values) / rows}, values);
}

TEST(OutputError, PoolsTheSamplesAndTakesTheWorstFloatOutput) {
  const Tensor same = float_rows(1, {1});
  const Tensor labels = Tensor::from_values(DType::Int64, {2}, {1, 2});
  const Tensor other_labels = Tensor::from_values(DType::Int64, {2}, {1, 3});
  OutputError error;
  error.add(std::vector{same, float_rows(1, {3, 4}), labels},
            std::vector{same, float_rows(1, {3, 4}), labels});
  error.add(std::vector{same, float_rows(1, {1, 0}), labels},
            std::vector{same, float_rows(1, {0, 5}), other_labels});
  EXPECT_DOUBLE_EQ(error.error(), std::sqrt(26.0 / 50));
  EXPECT_EQ(error.top1_agreement(), 0.5);
  EXPECT_EQ(error.outputs()[2].error, 0.25);
}

TEST(OutputError, ForgivesOnlyTheInfinitiesThatTheReferenceHas) {
  OutputError error;
  error.add(std::vector{float_rows(1, {2, -INFINITY})}, std::vector{float_rows(1, {1, -INFINITY})});
  EXPECT_EQ(error.error(), 1);
  error.add(std::vector{float_rows(1, {NAN, 0})}, std::vector{float_rows(1, {1, 0})});
  EXPECT_EQ(error.error(), kWorstError);
  EXPECT_EQ(error.top1_agreement(), 0.5);
}

TEST(OutputError, AReferenceOfNaNsAgreesWithNothingAndOneOfZerosLosesNothing) {
  OutputError against_nans;
  against_nans.add(std::vector{float_rows(1, {1, 2})}, std::vector{float_rows(1, {NAN, NAN})});
  EXPECT_EQ(against_nans.error(), kWorstError);
  OutputError against_zeros;
  against_zeros.add(std::vector{float_rows(1, {1, 2})}, std::vector{float_rows(1, {0, 0})});
  EXPECT_EQ(against_zeros.error(), kWorstError / 10);
}

TEST(Accuracy, ReadsEveryNarrowNumberAsItsTensorDoes) {
  for (const DType dtype : {DType::Float16, DType::BFloat16, DType::UInt8, DType::Int8}) {
    // Every pattern of bits, and a last block that fills no vector.
    const Tensor tensor = Tensor::allocate({dtype, {(1 << 16) + 4}});
    for (uint16_t bits = 0; uint16_t& element : tensor.elements<uint16_t>()) element = bits++;
    const Numbers numbers{tensor, is_float(dtype) ? std::nullopt : std::optional(CodeGrid{0.5, 3})};
    Numbers::Buffer buffer;
    int64_t offset = 0;
    for (int64_t block = 0; block < numbers.blocks(); ++block) {
      for (const float number : numbers.block(block, buffer)) {
        const double stored = tensor.number(offset++);
        const double expected = numbers.grid ? (stored - 3) / 2 : stored;
        ASSERT_TRUE(number == expected || (std::isnan(number) && std::isnan(expected)))
            << to_string(dtype) << offset;
      }
    }
    EXPECT_EQ(offset, tensor.type.elements());
  }
}

TEST(Accuracy, ArrangesATensorAsAnotherLies) {
  const Tensor plain = Tensor::from_values(DType::Float32, {2, 6}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  const Tensor arranged = arranged_as(plain, {DType::Float32, {2, 2, 3}, {{1, 2, 0}}});
  const std::span<const float> numbers = arranged.elements<const float>();
  EXPECT_THAT(std::vector(numbers.begin(), numbers.end()), ElementsAre(0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11));
}

TEST(Accuracy, FindsNothingInAModelWithoutRules) {
  const Json report = accuracy_of(accuracy_file("plain.pt2"));
  EXPECT_EQ(report["format"], 1);
  EXPECT_EQ(report["error"], 0);
  EXPECT_EQ(report["top1_agreement"], 1);
  EXPECT_TRUE(report["first_overflow"].is_null());
  EXPECT_EQ(report["layers"].size(), 13);
  EXPECT_EQ(accuracy_layer(report, "head")["sqnr_db"], kMostDecibels);
}

TEST(Accuracy, ChargesOnlyTheLayerThatARuleChanges) {
  const Json report = accuracy_of(accuracy_file("plain.pt2"), "--precision blocks.1.up=w8");
  EXPECT_THAT(noisy_layers(report), ElementsAre("blocks.1.up"));
  EXPECT_EQ(accuracy_layer(report, "blocks.0.norm")["sqnr_db"], kMostDecibels);
  const double at_head = accuracy_layer(report, "head")["sqnr_db"];
  EXPECT_LT(at_head, 70);
  EXPECT_NEAR(std::pow(10, -at_head / 20), report["error"].get<double>(), 1e-9);
}

TEST(Accuracy, GivesTheErrorOfTwoPlainRuns) {
  for (const auto& [name, rule] :
       {std::pair("images", "int8"), {"transformer", "bfloat16"}, {"control", "w8"}}) {
    const Tensor exact = Session().run({precision_model(name), 1, 1}).outputs.at(0);
    const Tensor rounded = Session().run({precision_model(name, {rule}), 1, 1}).outputs.at(0);
    const Json report = accuracy_of(precision_model(name).path, cat("--precision ", rule));
    EXPECT_NEAR(report["error"].get<double>(), relative_distance(rounded, exact).value(), 1e-5) << name;
    EXPECT_GE(noisy_layers(report).size(), 3) << name;
    // A value that met the wrong counterpart, or lay in another order, would be near 0 dB.
    for (const Json& layer : report["layers"]) EXPECT_GT(layer["sqnr_db"], 20) << name << layer["scope"];
  }
}

TEST(Accuracy, NamesTheOverflowAndARuleThatMendsIt) {
  for (const auto& [file, rules, remedy] :
       {std::tuple("overflow.pt2", "--precision float16", "blocks.2.down=float32"),
        {"overflow_float16.pt2", "", "blocks.2=float32"}}) {
    const Json report = accuracy_of(accuracy_file(file), rules);
    EXPECT_EQ(report["first_overflow"], "blocks.2.up");
    EXPECT_EQ(report["error"], kWorstError);
    const Json layer = accuracy_layer(report, "blocks.2.up");
    EXPECT_GT(layer["infinite"], 0);
    EXPECT_GT(layer["reference_max_abs"], layer["dtype_max"]);
    EXPECT_GT(accuracy_layer(report, "head")["nans"], 0);
    EXPECT_EQ(report["remedy"], remedy);

    const Json mended = accuracy_of(accuracy_file(file), cat(rules, " --precision ", remedy));
    EXPECT_TRUE(mended["first_overflow"].is_null()) << mended["summary"];
    EXPECT_LT(mended["error"], 0.005);
    EXPECT_GT(mended["error"], 1e-5);
  }
}

TEST(Accuracy, SeesAnOverflowThatNoKernelStores) {
  const Json report = accuracy_of(accuracy_file("squares.pt2"));
  EXPECT_EQ(report["first_overflow"], "1");
  for (const Json& layer : report["layers"]) EXPECT_EQ(layer["nans"], 0);
}

TEST(Accuracy, TakesNoMaskForAnOverflow) {
  const Json report = accuracy_of(accuracy_file("masked.pt2"), "--precision float16");
  EXPECT_TRUE(report["first_overflow"].is_null()) << report["summary"];
  EXPECT_LT(report["error"], 0.005);
  for (const Json& layer : report["layers"]) EXPECT_EQ(layer["infinite"], 0);
}

TEST(Accuracy, NamesTheLayerThatOutliersSpoilAndTheirChannels) {
  const Json report = accuracy_of(accuracy_file("outliers.pt2"), "--precision int8");
  const Json& worst = report["layers"][report["worst_layer"].get<size_t>()];
  EXPECT_EQ(worst["scope"], "blocks.2.up");
  EXPECT_LT(worst["own_sqnr_db"], 15);
  EXPECT_GT(accuracy_layer(report, "blocks.3.up")["own_sqnr_db"], 35);
  EXPECT_LT(accuracy_layer(report, "blocks.3.up")["sqnr_db"], 25);
  std::vector<int> channels;
  for (const Json& outlier : report["layers"][worst["operand"].get<size_t>()]["distribution"]["outliers"])
    channels.push_back(outlier["channel"]);
  EXPECT_THAT(channels, UnorderedElementsAre(7, 19));
}

TEST(Accuracy, UsesEverySampleHoweverItIsStored) {
  const auto with_samples = [](const char* file) {
    return accuracy_of(accuracy_file("plain.pt2"), "--precision float16 --samples " + accuracy_file(file));
  };
  const Json report = with_samples("samples.npz");
  EXPECT_EQ(report["samples"], 5);
  EXPECT_TRUE(report["first_overflow"].is_null());
  for (const char* file : {"compressed.npz", "fortran.npz"})
    EXPECT_EQ(with_samples(file)["error"], report["error"]) << file;

  const Json loud = with_samples("one_loud.npz");
  EXPECT_EQ(loud["first_overflow"], "blocks.0.up");
  EXPECT_EQ(loud["first_overflow_sample"], 3);
}

TEST(Accuracy, ReadsACompressedFileOfSamplesInAnyOrder) {
  Session stored;
  Session compressed;
  stored.open({.path = accuracy_file("plain.pt2"), .samples_path = accuracy_file("samples.npz")});
  compressed.open({.path = accuracy_file("plain.pt2"), .samples_path = accuracy_file("compressed.npz")});
  for (const size_t sample : {4, 1, 3, 3, 0})
    EXPECT_EQ(relative_distance(compressed.samples()[sample][0], stored.samples()[sample][0]), 0) << sample;
  EXPECT_GT(relative_distance(stored.samples()[1][0], stored.samples()[0][0]), 1);
}

TEST(Accuracy, LeavesAFilesRoundingOfActivationsOutOfItsReference) {
  const Json report = accuracy_of(accuracy_file("coarse.pt2"));
  // Steps of 0.25 have a noise of 0.25 / sqrt(12), on a signal of about 0.58.
  EXPECT_NEAR(report["error"].get<double>(), 0.125, 0.03);
  EXPECT_EQ(noisy_layers(report).size(), 1);
}

TEST(Accuracy, PairsTheLayersOfAnotherFileThroughAWrapper) {
  const Json report = accuracy_of(accuracy_file("plain.pt2"), "--reference " + accuracy_file("changed.pt2"));
  EXPECT_THAT(noisy_layers(report), ElementsAre("blocks.1.down", "head"));
  // The reference has twice and 1.25 times these layers' results, and a norm undoes the first.
  EXPECT_NEAR(accuracy_layer(report, "blocks.1.down")["own_sqnr_db"].get<double>(), 20 * std::log10(2), 1e-3);
  EXPECT_NEAR(accuracy_layer(report, "head")["own_sqnr_db"].get<double>(), 20 * std::log10(5), 1e-3);
  EXPECT_NEAR(report["error"].get<double>(), 0.2, 1e-3);
  EXPECT_EQ(accuracy_layer(report, "head")["reference_layer"], "module.head");
}

TEST(Accuracy, GivesTypedRulesToTheModelAlone) {
  const Json report = accuracy_of(accuracy_file("plain.pt2"),
                                  "--precision head=w8 --reference " + accuracy_file("traced.pt"));
  EXPECT_EQ(report["layers"].size(), 13);
  EXPECT_THAT(noisy_layers(report), ElementsAre("head"));
}

TEST(Accuracy, SaysWhyAReferenceDoesNotFit) {
  for (const auto& [file, cause] :
       {std::pair("narrow.pt2", "inputs do not match"), {"unrelated.pt2", "in common"}}) {
    const Outcome outcome =
        spanlight(cat("accuracy ", accuracy_file("plain.pt2"), " --reference ", accuracy_file(file)));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_THAT(outcome.err, HasSubstr(file));
  }
}

}  // namespace
}  // namespace spanlight::test
