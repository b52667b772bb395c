#include "core/runtime/profile.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "core/protocol/json.h"
#include "core/protocol/profile_files.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// A kernel of 4 ms shared 3:1 by `block.conv` and `block.act`, a copy, and a kernel of 2 ms in `head`.
class ProfileForms : public testing::Test {
 protected:
  SpanId span_in(const std::string& path) {
    return origins.add_span({origins.add_scope(path), kRootCall, path + "_op"});
  }

  Origins origins;
  SpanId conv = span_in("block.conv");
  SpanId act = span_in("block.act");
  SpanId unused = span_in("unused");
  SpanId head = span_in("head");
  RunReport report{.median_ms = 7,
                   .runs_ms = {6, 7, 9},
                   .kernels = {{.name = "conv_relu",
                                .device = "cpu:0",
                                .nodes = {{1}, {2}},
                                .spans = {conv, act},
                                .shares = {{conv, 0.75}, {act, 0.25}},
                                .flops = 8'000'000,
                                .bytes = 100,
                                .median_ms = 4,
                                .p90_ms = 5,
                                .spread_ms = 0.4,
                                .ops = {"conv2d", "relu"},
                                .operand_types = {"f32[1,3]"},
                                .result_types = {"f32[]"}},
                               {.name = "matmul",
                                .device = "opencl:0",
                                .nodes = {{4}},
                                .spans = {head},
                                .shares = {{head, 1}},
                                .flops = 1'000'000,
                                .median_ms = 2,
                                .rounds = 4}},
                   .copies = {{{3}, "cpu:0", "opencl:0", {head}, 64, 0.5, 0.6}},
                   .warm_up_ms = 12,
                   .copies_ms = 0.5,
                   .outside_ms = 0.5,
                   .timeline = {7, {{false, 0, 0, 4, 640}, {true, 0, 4.25, 0.5, 704}, {false, 1, 5, 2, 64}}}};
};

TEST_F(ProfileForms, ASummaryKeepsLayersByPathAndNoId) {
  const RunReport summary = summarised(origins, report);
  std::vector<std::string> layers;
  for (const LayerTime& layer : summary.layers)
    layers.push_back(cat(layer.path, '<', summary.layers[layer.parent].path, ' ', fixed(layer.median_ms, 0),
                         '~', fixed(layer.spread_ms, 1)));
  EXPECT_EQ(join(layers, "|"),
            "< 6~0.4|block< 4~0.4|block.conv<block 3~0.3|block.act<block 1~0.1|head< 2~0.0");
  EXPECT_TRUE(summary.kernels.empty() && summary.copies.empty() && summary.timeline.events.empty());
  EXPECT_EQ(summary.runs_ms, report.runs_ms);
  EXPECT_EQ(Json(summarised(origins, summary)), Json(summary));
}

TEST_F(ProfileForms, OnlyATimeThatRestsOnAShareIsAnEstimate) {
  const auto estimated_layers = [&] {
    std::vector<std::string> paths;
    for (const LayerTime& layer : Json(summarised(origins, report)).get<RunReport>().layers) {
      if (layer.is_estimate) paths.push_back(layer.path);
    }
    return join(paths, " ");
  };
  EXPECT_EQ(estimated_layers(), "block.conv block.act");
  report.kernels[0].shares = {{conv, 0.999}, {act, 0.001}};
  EXPECT_EQ(estimated_layers(), "block.act");
  EXPECT_EQ(Estimates(origins, report).by_span, (std::vector{false, true, false, false}));
}

TEST_F(ProfileForms, SurvivesJsonAndReadsAReportThatLacksFields) {
  const auto read = Json(report).get<RunReport>();
  EXPECT_EQ(Json(read), Json(report));
  EXPECT_EQ(read.timeline.events.at(1).arena_bytes, 704);
  EXPECT_EQ(read.kernels.at(1).rounds, 4);
  const auto old =
      Json::parse(R"({"median_ms": 3, "kernels": [{"name": "k", "median_ms": 2}]})").get<RunReport>();
  EXPECT_EQ(old.kernels.at(0).rounds, 1);
  EXPECT_EQ(old.median_ms, 3);
  EXPECT_ANY_THROW(Json::parse("[]").get<RunReport>());
}

TEST_F(ProfileForms, CsvHasARowForEachKernelAndCopy) {
  report.kernels[0].precision = "int8";
  report.kernels[0].instructions = "vnni";
  report.kernels[0].floor_ms = 1.5;
  report.kernels[0].bound = Bound::Compute;
  EXPECT_EQ(
      profile_csv(origins, report),
      "kind,name,device,backend,median_ms,p90_ms,share,gflops_per_s,flops,bytes,ops,operands,results,"
      "spans,precision,instructions,gb_per_s,floor_ms,bound\r\n"
      "kernel,conv_relu,cpu:0,native,4.000000,5.000000,0.666667,2.000,8000000,100,conv2d "
      "relu,\"f32[1,3]\",f32[],"
      "block.conv block.act,int8,vnni,0.000,1.500000,compute\r\n"
      "kernel,matmul,opencl:0,native,2.000000,0.000000,0.333333,2.000,1000000,0,,,,head,,,0.000,0.000000,\r\n"
      "copy,cpu:0 to opencl:0,opencl:0,,0.500000,0.600000,,,,64,,,,head,,,,,\r\n");
}

TEST_F(ProfileForms, CsvKeepsEveryNameAsText) {
  const std::vector<std::pair<std::string, std::string>> cells{
      {"=1+1", "\"'=1+1\""}, {"+a", "\"'+a\""},     {"-a", "\"'-a\""},    {"@a", "\"'@a\""},
      {"\ta", "\"'\ta\""},   {"a\"b", R"("a""b")"}, {"a\nb", "\"a\nb\""}, {"a-b", "a-b"}};
  for (const auto& [name, cell] : cells) {
    report.copies[0].spans = {span_in(name)};
    EXPECT_TRUE(profile_csv(origins, report).ends_with(',' + cell + ",,,,,\r\n")) << name;
  }
}

TEST_F(ProfileForms, JsonNamesSpansAndLayers) {
  const Json json = Json::parse(profile_json(origins, report, {.by_op = true}));
  EXPECT_EQ(json["kernels"][0]["scopes"], Json({"block.conv", "block.act"}));
  EXPECT_EQ(json["kernels"][0]["shares"][1]["span"], "block.act_op");
  EXPECT_EQ(json["copies"][0]["spans"], Json({"head_op"}));
  EXPECT_EQ(json["layers"][1]["path"], "block");
  EXPECT_EQ(json["layers"][1]["median_ms"], 4);
}

TEST_F(ProfileForms, ATraceHasATrackForEachDeviceInMicroseconds) {
  const Json trace = Json::parse(profile_trace(origins, report));
  std::map<int, std::string> tracks;
  std::vector<std::string> slices;
  std::vector<int64_t> arena;
  for (const Json& event : trace["traceEvents"]) {
    if (event["name"] == "thread_name") tracks[event["tid"]] = event["args"]["name"];
    if (event["ph"] == "C") arena.push_back(event["args"]["bytes"]);
    if (event["ph"] != "X") continue;
    slices.push_back(cat(tracks.at(event["tid"]), ": ", event["name"].get<std::string>(), ' ',
                         event["ts"].get<int>(), '+', event["dur"].get<int>()));
  }
  EXPECT_EQ(join(slices, "|"),
            "cpu:0: conv_relu 0+4000|copies: cpu:0 to opencl:0 4250+500|opencl:0: matmul 5000+2000");
  EXPECT_EQ(arena, (std::vector<int64_t>{640, 704, 64, 0}));
}

}  // namespace
}  // namespace spanlight
