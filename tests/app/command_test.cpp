// The real executable, as a script would call it.
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "core/options/values.h"
#include "core/protocol/json.h"
#include "core/support/error.h"
#include "importer/formats/npz.h"
#include "tests/app/shell.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::vector<Json> nodes_of(const std::string& arguments, const std::string& op) {
  const Json graph = spanlight("inspect --json " + arguments).json();
  std::vector<Json> found;
  for (const Json& node : graph["nodes"]) {
    if (node["op"] == op) found.push_back(node);
  }
  return found;
}

TEST(Inspect, ListsEachNodeOnceAfterItsProducersAtEveryStage) {
  const Json stages = spanlight("inspect model.pt2 --json").json()["stages"];
  ASSERT_GT(stages.size(), 3U);
  EXPECT_EQ(stages[0], "source");
  EXPECT_EQ(stages[1], "imported");
  EXPECT_EQ(stages.back(), "final");
  for (const Json& stage : stages) {
    const Json graph = spanlight("inspect model.pt2 --json --stage " + stage.get<std::string>()).json();
    EXPECT_EQ(graph["format"], 1);
    EXPECT_EQ(graph["stage"], stage);
    std::set<int> seen;
    for (const Json& node : graph["nodes"]) {
      for (const Json& input : node["inputs"]) EXPECT_TRUE(seen.contains(input.get<int>())) << node;
      EXPECT_TRUE(seen.insert(node["id"].get<int>()).second) << node;
      EXPECT_FALSE(node["spans"].empty()) << node;
    }
  }
}

TEST(Inspect, ShowsWhereAFoldedNormWent) {
  const std::vector<Json> convolutions = nodes_of("model.pt2", "conv2d");
  ASSERT_EQ(convolutions.size(), 1U);
  const Json& conv = convolutions[0];
  EXPECT_EQ(conv["device"], "cpu:0");
  EXPECT_EQ(conv["backend"], "native");
  EXPECT_EQ(conv["reason"], "the default device");
  EXPECT_EQ(conv["spans"][0]["scope"], "stem.0");
  EXPECT_EQ(conv["spans"][1]["scope"], "stem.1");
  const Json input = nodes_of("model.pt2", "input").at(0)["spans"][0];
  EXPECT_EQ(input["name"], "image");
  EXPECT_EQ(input["source"], "image");
  EXPECT_EQ(input["scope"], "");
}

TEST(Inspect, NamesSpansAsAskedAndAsTheSourceStageDoes) {
  const std::string source = nodes_of("model.pt2 --stage source", "aten::conv2d").at(0)["spans"][0]["source"];
  EXPECT_THAT(spanlight("inspect model.pt2 --stage source").out, HasSubstr(source));
  EXPECT_EQ(nodes_of("model.pt2 --span-names op", "conv2d").at(0)["spans"][0]["name"], source);
  EXPECT_THAT(spanlight("inspect model.pt2 --parser-friendly-names").out, HasSubstr("from stem_0, stem_1"));
}

TEST(Inspect, MergesTheRepeatedArangeOfADecomposedTril) {
  const std::vector<Json> ranges = nodes_of("causal.pt2 --stage deduplicate", "arange");
  ASSERT_EQ(ranges.size(), 1U);
  EXPECT_EQ(ranges[0]["spans"].size(), 4U);
}

TEST(Inspect, OpensFilesThatCannotBeCompiledYet) {
  const Outcome checkpoint = spanlight("inspect weights.pth");
  EXPECT_EQ(checkpoint.status, 0);
  EXPECT_THAT(checkpoint.out, HasSubstr("stem.1.running_mean"));
  EXPECT_THAT(checkpoint.err, HasSubstr("spanlight export"));
  EXPECT_THAT(spanlight("inspect script.pt --stage source").out, HasSubstr("aten::conv2d"));
  EXPECT_THAT(spanlight("inspect script.pt --shape image=2x3x9x9 --shape 1=2").out, HasSubstr("f32[2,2]"));
}

TEST(Run, GivesPyTorchsAnswerForInputsInOrderOrByName) {
  const Tensor expected = read_arrays(fixture_dir("command_models") + "/expected.npz").at(0).tensor;
  for (const char* arguments : {"model.pt2 --inputs ordered.npz -O0", "model.pt2 --inputs named.npz",
                                "script.pt --inputs named.npz"}) {
    const Outcome outcome =
        spanlight(cat("run --repeat 1 ", arguments, " --outputs ", scratch("outputs.npz")));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.err.find("converted from float64") != std::string::npos,
              std::string(arguments).ends_with("named.npz"));
    const NamedTensor output = read_arrays(scratch("outputs.npz")).at(0);
    EXPECT_EQ(output.name, "arr_0");
    ASSERT_EQ(to_string(output.tensor.type), "f32[1,2]");
    for (const int64_t offset : {0, 1})
      EXPECT_NEAR(output.tensor.number(offset), expected.number(offset), 1e-5);
    unlink(scratch("outputs.npz").c_str());
  }
}

TEST(Offloads, FollowsEachNodeOfALayerAndLoadsNoLibrary) {
  const Outcome outcome =
      spanlight("offloads model.pt2 --offload dnnl --offload stem.2=libtorch --json", "LD_DEBUG=files");
  const Json report = outcome.json();
  std::vector<std::string> ops;
  for (const Json& op : report["ops"])
    ops.push_back(cat(op["op"].get<std::string>(), ' ',
                      (op["pattern"].is_null() ? op["backend"] : op["pattern"]).dump()));
  EXPECT_THAT(ops, testing::ElementsAre(R"(conv2d "dnnl.conv2d_bias")", R"(batch_norm "dnnl.conv2d_bias")",
                                        R"(relu "libtorch")", R"(mean "native")", "transpose null",
                                        R"(matmul "dnnl.matmul_bias")", R"(add "dnnl.matmul_bias")",
                                        R"(add "native")"));
  EXPECT_EQ(report["removed_or_folded"], 1);
  EXPECT_EQ(report["totals"][1],
            Json::parse(R"({"backend": "dnnl", "device": "cpu:0", "ops": 4, "kernels": 2, "regions": 2})"));
  for (const char* library : {"libtorch_cpu", "libdnnl"}) EXPECT_THAT(outcome.err, Not(HasSubstr(library)));
}

TEST(Offloads, GivesEachDevicesWorkAndMemoryAndTheCopies) {
  const Json report = spanlight("offloads model.pt2 --place head=cuda:7 --json").json();
  ASSERT_EQ(report["devices"].size(), 2U);
  const Json& host = report["devices"][0];
  EXPECT_EQ(host["io_bytes"], ((3 * 8 * 8) + 2 + 2) * 4);
  EXPECT_GT(host["capacity_bytes"], host["total_bytes"]);
  EXPECT_EQ(host["fits"], true);
  EXPECT_EQ(report["devices"][1], Json::parse(R"({"device": "cuda:7", "flops": 22, "weights_bytes": 48,
    "state_bytes": 0, "io_bytes": 0, "arena_bytes": 128, "total_bytes": 176, "capacity_bytes": null,
    "fits": null})"));
  EXPECT_EQ(report["copy_routes"],
            Json::parse(R"([{"from": "cpu:0", "to": "cuda:7", "copies": 1, "bytes": 20},
    {"from": "cuda:7", "to": "cpu:0", "copies": 1, "bytes": 8}])"));
  EXPECT_EQ(report["copied_bytes"], 28);
  EXPECT_THAT(spanlight("offloads model.pt2 --place head=cuda:7").out,
              testing::ContainsRegex("22 +48 B +0 B +0 B +128 B +176 B +cuda:7 +unknown"));
}

TEST(Offloads, SaysWhyARuleGaveWayOrMatchedNothing) {
  const Outcome outcome =
      spanlight("offloads model.pt2 --place head=cuda:0 --offload head=dnnl --offload stme=dnnl");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("the rule 'head=dnnl' gives way, since dnnl runs only on the host"));
  EXPECT_THAT(outcome.out, HasSubstr("copies between devices: 2"));
  EXPECT_THAT(outcome.err, HasSubstr("The rule 'stme=dnnl' matches no scope of this model. Nearest: stem"));
  EXPECT_EQ(spanlight("offloads model.pt2 --offload head=mkl").status, 2);
}

TEST(Run, ProfilesEachKernelWithItsScopesAndNeverLoadsLibTorch) {
  const Outcome outcome =
      spanlight("run model.pt2 --profile --repeat 3 --threads 1 --json", "LD_DEBUG=files");
  const Json report = outcome.json();
  EXPECT_EQ(report["format"], 1);
  EXPECT_EQ(report["runs_ms"].size(), 3U);
  EXPECT_EQ(report["threads"], 1);
  EXPECT_EQ(report["outputs"][0]["name"], "logits");
  EXPECT_EQ(report["kernels"][0]["scopes"], Json::array({"stem.0", "stem.1", "stem.2"}));
  EXPECT_GT(report["kernels"][0]["median_ms"], 0);
  EXPECT_THAT(outcome.err, HasSubstr("libLLVM"));
  for (const char* library : {"libtorch", "libdnnl", "libmkl", "blas"})
    EXPECT_THAT(outcome.err, Not(HasSubstr(library)));
}

TEST(Run, KeepsItsJsonApartFromWhatModelsPrintAndTellsOfFallbacks) {
  const Outcome outcome =
      spanlight("run talker.pt --shape x=3 --repeat 1 --profile --json --outputs " + scratch("talk.npz"));
  EXPECT_EQ(outcome.json()["kernels"][0]["backend"], "libtorch");
  EXPECT_THAT(outcome.err, HasSubstr("seeded"));
  EXPECT_THAT(outcome.err, HasSubstr("written as float32"));
  EXPECT_EQ(to_string(read_arrays(scratch("talk.npz")).at(0).tensor.type), "f32[3]");
  unlink(scratch("talk.npz").c_str());
}

TEST(Commands, RefuseWithTheCauseAndTheRightStatus) {
  struct Refusal {
    const char* arguments;
    int status;
    const char* cause;
  };
  for (const auto& [arguments, status, cause] : std::initializer_list<Refusal>{
           {"run", 2, "MODEL"},
           {"run model.pt2 --repeat 0", 2, "--repeat"},
           {"inspect model.pt2 --shape image=1xthree", 2, "is not a shape"},
           {"inspect model.pt2 --device gpu", 2, "is not a device"},
           {"--eval run model.pt2", 2, "after the command"},
           {"run absent.pt2", 1, "absent.pt2"},
           {"inspect model.pt2 --stage last", 1, "The stages are source, imported"},
           {"inspect model.pt2 --disable-pass nothing", 1, "'nothing' is not a pass"},
           {"run model.pt2 --inputs misnamed.npz", 1,
            "names 'picture', but the model's inputs are: image, offset"},
           {"run model.pt2 --shape image=1x3x9x9", 1, "was exported for f32[1,3,8,8]"},
           {"run script.pt", 1, "records no shape for image, offset"},
           {"run model.pt2 --inputs script.pt", 1, "script.pt"},
           {"run model.pt2 --seed -1", 2, "is not a seed"},
           {"run model.pt2 --inputs image=ordered.npz", 1, "holds 2 arrays, but the input 'image' takes one"},
           {"run --workspace absent.spanlight", 1, "absent.spanlight"},
           {"run model.pt2 --trace absent/trace.json", 1, "absent/trace.json"},
           {"run script.pt --shape image=99999x3x99999x99999 --shape offset=2", 1, "the input 'image' needs"},
           {"render model.pt2", 2, "--output"},
           {"verify weights.pth", 1, "no graph"},
           {"run weights.pth", 1, "no graph"},
           {"run model.pt2 --place head=cuda:99", 1, "head is placed on cuda:99"},
           {"emit model.pt2 --as ptx -o unused", 1, "on cpu:0, whose forms are loops, llvm, asm"},
           {"emit model.pt2 --as sass -o unused", 2, "sass"},
           {"emit model.pt2 --as ptx --cuda-arch turing -o unused", 2, "such as sm_75"},
           {"emit model.pt2 --as ptx --cuda-arch sm_35 -o unused", 1, "sm_35 is too old"},
           {"emit model.pt2 --as loops -o model.pt2/inside", 1, "cannot be made"},
           {"export example:none -o none.pt2", 1, "Try example:resnet18"},
           {"export hf:x -o none.pt2 --python ./absent", 1, "./absent cannot be run"},
       }) {
    const Outcome outcome = spanlight(arguments);
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
  }
}

TEST(Devices, ListsTheHostAndSaysWhyNotTheRest) {
  const Json devices = spanlight("devices --json").json()["devices"];
  EXPECT_EQ(devices[0]["name"], "cpu:0");
  EXPECT_EQ(devices[0]["available"], true);
  for (const Json& device : devices)
    EXPECT_NE(device.value(device["available"] ? "description" : "reason", ""), "") << device;
}

TEST(Emit, WritesEachFormForTheDevicesThatHaveIt) {
  const std::string folder = scratch("emitted");
  for (const auto& [arguments, device, sign] : std::vector<std::array<std::string, 3>>{
           {"--as schedule", "cpu:0", "Work: "},
           {"--as loops", "cpu:0", "parallel for"},
           {"--as llvm", "cpu:0", "define void"},
           {"--as asm", "cpu:0", ".globl"},
           {"--as opencl --place head=opencl:7", "opencl:7", "kernel "},
           {"--as llvm --device cuda:7", "cuda:7", "nvptx64"},
           {"--as ptx --place head=cuda:7", "cuda:7", ".target sm_75"},
           {"--as ptx --device cuda:7 --cuda-arch sm_120", "cuda:7", ".target sm_90"},
       }) {
    const Outcome outcome = spanlight(cat("emit model.pt2 -o ", folder, ' ', arguments));
    ASSERT_EQ(outcome.status, 0) << arguments << outcome.err;
    EXPECT_EQ(outcome.err.find("not written") != std::string::npos,
              arguments.find("--place") != std::string::npos);
    const Json index = Json::parse(take_file(folder + "/index.json"));
    std::string code_of_head;
    for (const Json& kernel : index["kernels"]) {
      const std::string code = take_file(cat(folder, '/', kernel["file"].get<std::string>()));
      if (kernel["device"] == device && kernel["uses"][0]["layers"][0] == "head") code_of_head += code;
    }
    EXPECT_THAT(code_of_head, HasSubstr(sign)) << arguments;
    EXPECT_EQ(rmdir(folder.c_str()), 0) << "The index leaves a file out";
  }
}

TEST(Export, MakesAnExampleThatRuns) {
  const std::string path = scratch("example.pt2");
  const Outcome outcome = spanlight("export example:small_bert -o " + path);
  ASSERT_EQ(outcome.out, path + '\n') << outcome.err;
  const Json report = spanlight("run --repeat 1 --profile --json " + path).json();
  ASSERT_FALSE(report["kernels"].empty());
  for (const Json& kernel : report["kernels"]) EXPECT_EQ(kernel["backend"], "native");
  unlink(path.c_str());
}

TEST(Export, MakesADraftThatRefusesAnotherPath) {
  const std::string path = scratch("draft.pt2");
  const std::string spec = source_dir() + "/tests/python/sample_models.py:Comparing";
  const Outcome outcome = spanlight(cat("export ", spec, " --shape x=9:int64 --draft -o ", path));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(spanlight("run --repeat 1 " + path).err, HasSubstr("This file is a draft"));
  const std::string negative = scratch("negative.npy");
  write_npy(negative, {"x", Tensor::from_values(DType::Int64, {9}, std::vector<double>(9, -1))});
  const Outcome refused = spanlight(cat("run --repeat 1 ", path, " --inputs ", negative));
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("these inputs take another"));
}

TEST(Options, ReadShapesAsPeopleTypeThem) {
  for (const char* text : {"x=1x3x224", "x=1,3,224", "x=[1, 3, 224]", "x=(1,3,224,)", "x=1 3 224",
                           "x= 1 × 3 × 224 ", "x=torch.Size([1, 3, 224])"}) {
    EXPECT_EQ(parse_shape_option(text).shape, (Shape{1, 3, 224})) << text;
  }
  EXPECT_EQ(parse_shape_option("ids=[]:int64").dtype, DType::Int64);
  for (const char* text : {"x=1xx3", "x=-1", "x=3:real", "x=1x", "x=[1,3", "x=1.5", "x=99999999999999999999"})
    EXPECT_THROW(parse_shape_option(text), Error) << text;
}

}  // namespace
}  // namespace spanlight::test
