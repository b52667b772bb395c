// Tied axes, `sweep` and `estimate`, on models whose FLOPs and bytes can be counted.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "app/session/dynamic_axes.h"
#include "app/session/session.h"
#include "core/protocol/scaling_text.h"
#include "tests/app/shell.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t kWidth = 64;
/// Of a token, in one block of the small decoders.
constexpr int64_t kCachedBytes = 2 * kWidth * 4;
constexpr const char* kTypedPeaks = " --peak-flops 1TFLOP/s --peak-bandwidth 1GB/s";

std::string scaling_model(const std::string& name) { return fixture_dir("scaling_models") + '/' + name; }

Json answer_of(const std::string& command, const std::string& model, const std::string& flags) {
  const Outcome outcome = spanlight(cat(command, ' ', scaling_model(model), ' ', flags, " --json"));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.json();
}

std::string refusal_of(const std::string& command, const std::string& model, const std::string& flags) {
  const Outcome outcome = spanlight(cat(command, ' ', scaling_model(model), ' ', flags));
  EXPECT_NE(outcome.status, 0) << flags;
  return outcome.err;
}

Json entry_of(const Json& list, const char* key, const std::string& name) {
  const auto found = std::ranges::find_if(list, [&](const Json& entry) { return entry[key] == name; });
  require(found != list.end(), "There is no ", key, ' ', name);
  return *found;
}

std::vector<Shape> shapes_under(const ModelOptions& options) {
  Session session;
  session.final_graph(options);
  std::vector<Shape> shapes;
  for (const Tensor& input : session.inputs().values) shapes.push_back(input.type.shape);
  return shapes;
}

TEST(TiedAxes, OneShapeResizesAWholeCache) {
  std::vector<Shape> wanted(7, {1, 2, 100, 32});
  wanted[0] = {1, 1};
  for (const char* shape : {"past_keys=1x2x100x32", "past_values.1=1x2x100x32", "past_*=1x2x100x32",
                            "2=1x2x100x32", "past_keys:2=100", "*values:-2=100"})
    EXPECT_EQ(shapes_under({.path = scaling_model("passed.pt2"), .shapes = {shape}}), wanted) << shape;
}

TEST(TiedAxes, KeepTheirOffsetAndLeaveAnAxisThatIsOnlyAsLong) {
  const std::string path = scaling_model("masked.pt2");
  const std::vector<Shape> wanted{{20, 16}, {21}, {8}};
  EXPECT_EQ(shapes_under({.path = path, .shapes = {"x=20x16"}}), wanted);
  EXPECT_EQ(shapes_under({.path = path, .shapes = {"mask=21"}}), wanted);
  EXPECT_EQ(shapes_under({.path = path, .inputs_path = scaling_model("longer.npz")}), wanted);
  EXPECT_EQ(shapes_under({.path = path, .shapes = {"x=5x16", "mask=6", "x:0=20"}}), wanted);
  const auto refusal = [&](std::vector<std::string> shapes) {
    return error_of([&] { shapes_under({.path = path, .shapes = shapes}); });
  };
  EXPECT_THAT(refusal({"x=20x16", "mask=5"}), HasSubstr("equal to x[0] + 1, which is 21"));
  EXPECT_THAT(refusal({"x:2=5"}), HasSubstr("'x' has 2 axes, so none is number 2"));
  EXPECT_THAT(refusal({"x:0=5x5"}), HasSubstr("takes one size"));
  EXPECT_THAT(refusal({"y*=5"}), HasSubstr("the model's inputs are: x, mask, other."));
}

TEST(TiedAxes, AGuardTiesOnlyWhatItEquates) {
  Session session;
  SourceModel model = session.read_source({.path = scaling_model("masked.pt2")});
  const auto axes_under = [&](const char* guard) {
    model.guards = {guard};
    return dynamic_axes(model).size();
  };
  EXPECT_EQ(axes_under("(1 + `other[0]`) == `mask[0]`"), 1);
  EXPECT_EQ(axes_under("`other[0]` % 8 == `x[0]` % 8"), 2);
  EXPECT_EQ(axes_under("min(`other[0]`, `x[0]`) == `x[0]`"), 2);
}

TEST(Sweep, GivesTimeAndMemoryByLayerAndRoleAtEachSize) {
  const Json points = answer_of("sweep", "passed.pt2", "--axis past_keys:2=500,100 --repeat 2")["points"];
  ASSERT_EQ(points.size(), 2);
  EXPECT_EQ(points[0]["size"], 100);
  const auto growth = [&](const auto& figure) {
    return int64_t{figure(points[1])} - int64_t{figure(points[0])};
  };
  EXPECT_EQ(growth([](const Json& point) { return point["memory"]["io_bytes"]; }), 400 * 3 * kCachedBytes);
  EXPECT_EQ(growth([](const Json& point) {
              return entry_of(point["layers"], "scope", "blocks.1.attention")["memory"]["io_bytes"];
            }),
            400 * kCachedBytes);
  for (const Json& point : points) {
    EXPECT_EQ(entry_of(point["layers"], "scope", "blocks.2.mlp.2")["flops"], 4 * kWidth * kWidth);
    EXPECT_GT(entry_of(point["roles"], "role", "blocks.*.attention")["median_ms"], 0);
    EXPECT_DOUBLE_EQ(point["decoding"]["tokens_per_second"], 1000 / double{point["median_ms"]});
    EXPECT_EQ(point["decoding"]["context"], point["size"]);
    EXPECT_TRUE(point["prefill"].is_null());
    int64_t weights = 0;
    for (const Json& role : point["roles"]) weights += int64_t{role["memory"]["weights_bytes"]};
    EXPECT_EQ(weights, point["memory"]["weights_bytes"]) << "The tied head counts once";
  }
}

TEST(Sweep, OfAPositionGivesPrefillBesideDecodingAndCountsOnlyLiveKeys) {
  const Json points = answer_of("sweep", "static.pt2", "--axis position=100,356 --repeat 1")["points"];
  EXPECT_EQ(int64_t{points[1]["bytes"]} - int64_t{points[0]["bytes"]}, 256 * 3 * kCachedBytes);
  EXPECT_EQ(points[1]["memory"]["state_bytes"], 1024 * 3 * kCachedBytes);
  EXPECT_EQ(points[1]["decoding"]["median_ms"], points[1]["median_ms"]);
  const Json& prefill = points[1]["prefill"];
  EXPECT_EQ(prefill["tokens"], 356);
  EXPECT_EQ(prefill["context"], 0);
  EXPECT_DOUBLE_EQ(prefill["tokens_per_second"], 356'000 / double{prefill["median_ms"]});
}

TEST(Sweep, VariesAnyAxisOfTorchScriptAndTravelsThroughALauncher) {
  const Json points = answer_of("sweep", "scripted.pt",
                                "--shape input=1x16 --axis input:0=2,6 --repeat 1 --launcher env")["points"];
  EXPECT_EQ(points[1]["flops"], 6 * 2 * 16 * 32);
}

TEST(Sweep, SaysWhyASizeIsRefusedAndKeepsTheOthers) {
  const Outcome partly =
      spanlight(cat("sweep ", scaling_model("masked.pt2"), " --axis x:0=4,65 --repeat 1 --json"));
  EXPECT_EQ(partly.status, 1);
  EXPECT_EQ(partly.json()["points"].size(), 1);
  EXPECT_THAT(partly.err,
              testing::ContainsRegex("error: With x:0 at 65: .* exported for sizes from .* to 6[45]"));
  EXPECT_THAT(
      refusal_of("sweep", "masked.pt2", "--axis x:1=4"),
      HasSubstr("fixes axis 1 of 'x' at 16. Export it with --dynamic x:1. What can vary: x:0, other:0."));
  EXPECT_THAT(refusal_of("sweep", "static.pt2", "--axis position=1024"),
              HasSubstr("needs room for 1025 tokens, but its cache holds 1024"));
  EXPECT_THAT(refusal_of("sweep", "masked.pt2", "--axis x=4"), HasSubstr("Name one of its axes"));
  EXPECT_THAT(refusal_of("sweep", "masked.pt2", "--axis x:0=4,many"), HasSubstr("not a list of sizes"));
}

TEST(Estimate, CountsAModelThatNoMachineHereCouldRun) {
  constexpr double kBlockBytes = 7.0 * 32768 * 32768 * 4;
  const Json estimate = answer_of("estimate", "huge.pt2", kTypedPeaks);
  EXPECT_EQ(estimate["estimated"], true);
  EXPECT_TRUE(estimate["median_ms"].is_null());
  const Json block = entry_of(estimate["layers"], "scope", "blocks.7");
  EXPECT_NEAR(block["memory"]["weights_bytes"], kBlockBytes, kBlockBytes * 1e-3);
  EXPECT_NEAR(block["flops"], kBlockBytes / 2, kBlockBytes * 1e-3);
  EXPECT_NEAR(block["floor_ms"], kBlockBytes / 1e6, kBlockBytes / 1e9) << "Its weights at 1 GB/s";
  EXPECT_NEAR(estimate["decoding"]["tokens_per_second"], 1e9 / (12 * kBlockBytes), 1e-5);
  EXPECT_NEAR(estimate["decoding"]["bandwidth_share"], 1, 0.01);
  EXPECT_NEAR(
      answer_of("estimate", "huge.pt2", cat("--precision w8", kTypedPeaks))["memory"]["weights_bytes"],
      3 * kBlockBytes, kBlockBytes / 2);
}

TEST(Estimate, MakesNoInputsSoAnyContextWillDo) {
  const Json point = answer_of("sweep", "passed.pt2",
                               cat("--estimate --axis past_keys:2=1000000000", kTypedPeaks))["points"][0];
  EXPECT_GE(point["memory"]["io_bytes"], 3 * kCachedBytes * 1'000'000'000);
}

TEST(Estimate, SplitsByMemoryIntoRulesThatGiveThatMemory) {
  const Json split = answer_of("estimate", "huge.pt2", cat("--split 2x100GB,200GB", kTypedPeaks))["split"];
  EXPECT_EQ(split["fits"], true);
  std::vector<std::string> layers;
  for (const Json& device : split["devices"]) layers.push_back(device["layers"]);
  EXPECT_THAT(layers, ElementsAre("embed to blocks.2", "blocks.3 to blocks.5", "blocks.6 to head"));

  ModelOptions options{.path = scaling_model("huge.pt2"), .shapes = {"input_ids=1x1"}};
  options = with_split(options, {split["device"], split["rules"]});
  Session session;
  const MemoryUse memory =
      memory_use(*session.final_graph(options), session.read_source(options).info.origins);
  for (const Json& device : split["devices"])
    EXPECT_EQ(memory.by_device.at(device["device"]).total(), device["memory"]["total_bytes"]);
}

TEST(Estimate, SplitsBlocksSpillsToTheHostOrSaysThatNothingFits) {
  const auto split_across = [](const char* devices) {
    return answer_of("estimate", "huge.pt2", cat("--split ", devices, kTypedPeaks))["split"];
  };
  EXPECT_EQ(split_across("24x20GB")["fits"], true) << "No block fits on one";
  EXPECT_EQ(split_across("cpu=1TB,cuda:0=70GB")["devices"][0]["layers"], "embed to blocks.1");
  EXPECT_EQ(split_across("400GB,cpu=1TB")["rules"], Json::array());
  EXPECT_THAT(spanlight(cat("estimate ", scaling_model("huge.pt2"), " --split 4x80GB", kTypedPeaks)).out,
              HasSubstr("It does not fit: it needs ≈36"));
}

TEST(Estimate, ReadsAmountsAsPeopleTypeThem) {
  EXPECT_DOUBLE_EQ(parse_flops_per_second("989 TFLOP/s"), 989e12);
  EXPECT_DOUBLE_EQ(parse_bytes_per_second("3.35T"), 3.35e12);
  EXPECT_EQ(parse_device_rooms("2 x 1GiB", all_backends()).at(1).bytes, 1 << 30);
  for (const char* wrong : {"80", "0x80GB", "4x", "nan", "80GHz", "tpu=8GB", "8GB,cuda:0=8GB"})
    EXPECT_NE(error_of([&] { parse_device_rooms(wrong, all_backends()); }), "(no error)") << wrong;
}

}  // namespace
}  // namespace spanlight::test
