// oneDNN's products in bfloat16 and int8, against the native kernels'.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "app/backends/backends.h"
#include "app/program/load.h"
#include "codegen/offload/dnnl/backend.h"
#include "core/lower/pipeline.h"
#include "tests/app/shell.h"
#include "tests/support/ir_parser.h"
#include "tests/support/numbers.h"

namespace spanlight::test {
namespace {

using testing::HasSubstr;

/// What a precision needs of the processor, and the refusal where it lacks that.
struct Requirement {
  bool is_met = false;
  const char* refusal = "";
};

Requirement for_int8() {
  return {__builtin_cpu_supports("avx512vnni") || __builtin_cpu_supports("avxvnni"), "without VNNI"};
}
Requirement for_bfloat16() { return {__builtin_cpu_supports("avx512bw") != 0, "AVX-512"}; }

/// Bytes take their whole range, where sums without VNNI would saturate. Floats are small whole numbers, so
/// that the order of a sum changes nothing.
std::vector<Tensor> seeded_inputs(const Graph& graph, unsigned seed) {
  std::mt19937 generator(seed);
  std::vector<Tensor> inputs;
  for (const NodeId id : graph.inputs()) {
    const TensorType& type = graph[id].type();
    const int least = type.dtype == DType::UInt8 ? 0 : -128;
    auto draw = is_float(type.dtype) ? std::uniform_int_distribution(-8, 8)
                                     : std::uniform_int_distribution(least, least + 255);
    Numbers numbers(type.elements());
    for (double& number : numbers) number = draw(generator);
    inputs.push_back(Tensor::from_values(type.dtype, type.shape, numbers));
  }
  return inputs;
}

std::shared_ptr<const Graph> lowered(const ParsedGraph& parsed, Backend backend) {
  return lower({parsed.graph, parsed.origins, {.offloads = {{"", backend}}}, this_machine()})
      .stages.back()
      .graph;
}

std::string reasons_of(const Graph& graph) {
  std::string reasons;
  for (const Node* node : graph.all_nodes()) reasons += cat(node->reason, '\n');
  return reasons;
}

/// Two runs, since the first also packs and pads.
void expect_native_answers(const std::string& text, const Requirement& requirement,
                           const std::string& pattern) {
  SCOPED_TRACE(text);
  const ParsedGraph parsed = parse_graph(text + " return %y");
  const auto offloaded = lowered(parsed, kDnnl);
  EXPECT_THAT(reasons_of(*offloaded),
              HasSubstr(requirement.is_met ? cat("as dnnl.", pattern, '\n') : requirement.refusal));
  const auto ours = load_program(lowered(parsed, kNative), parsed.origins, {.devices = open_device});
  const auto theirs = load_program(offloaded, parsed.origins, {.devices = open_device});
  for (const unsigned seed : {1U, 2U}) {
    const std::vector<Tensor> inputs = seeded_inputs(*parsed.graph, seed);
    EXPECT_EQ(numbers_of(theirs->run(inputs)[0]), numbers_of(ours->run(inputs)[0]));
  }
}

std::string input(const std::string& name, const std::string& type) {
  return cat(" %", name, " = input(name=", name, ") : ", type);
}

std::string convolution(const std::string& operands, const std::string& more) {
  return cat(" %y = conv2d(", operands, ", stride=[2,1], dilation=[1,2], groups=1, ", more, ")");
}

TEST(OneDnnPrecision, SumsBytesExactlyAndPadsWithTheZeroPoint) {
  const std::string operands = input("x", "u8[2,20,9,8]") + input("w", "i8[19,20,3,3]");
  for (const char* padding :
       {"padding=[1,2,0,1], padding_value=131", "padding=[1,2,0,1]", "padding=[0,0,0,0], padding_value=7"})
    expect_native_answers(operands + convolution("%x, %w", cat(padding, ", wide=true")), for_int8(),
                          "conv2d");
  for (const char* left : {"u8[2,7,68]", "i8[2,7,68]"}) {
    expect_native_answers(input("x", left) + input("w", "i8[68,35]") + " %y = matmul(%x, %w, wide=true)",
                          for_int8(), "matmul");
  }
}

TEST(OneDnnPrecision, TakesTheEpilogueOfAWideProductOfBFloat16) {
  expect_native_answers(input("x", "bf16[1,6,9,8]") + input("w", "bf16[19,6,3,3]") +
                            input("b", "f32[19,1,1]") + input("r", "f32[1,19,5,8]") +
                            convolution("%x, %w", "padding=[1,2,1,2], wide=true") +
                            " %y = add(%y, %b) %y = add(%r, %y) %y = relu(%y)",
                        for_bfloat16(), "conv2d_bias_sum_relu");
  expect_native_answers(input("x", "bf16[3,7,40]") + input("w", "bf16[40,35]") + input("b", "f32[35]") +
                            " %y = matmul(%x, %w, wide=true) %y = add(%y, %b) %y = relu(%y)",
                        for_bfloat16(), "matmul_bias_relu");
}

TEST(OneDnnPrecision, RoundsAResultInBFloat16BeforeTheNextOp) {
  expect_native_answers(input("x", "bf16[1,6,9,8]") + input("w", "bf16[19,6,3,3]") + input("b", "bf16[19]") +
                            convolution("%x, %w, %b", "padding=[1,2,1,2]") + " %y = relu(%y)",
                        for_bfloat16(), "conv2d_bias");
  expect_native_answers(input("x", "bf16[3,7,40]") + input("w", "bf16[3,40,35]") + input("b", "bf16[35]") +
                            " %y = matmul(%x, %w) %y = add(%y, %b)",
                        for_bfloat16(), "matmul");
}

TEST(OneDnnPrecision, LeavesNarrowWeightsOfAFloat32Product) {
  const ParsedGraph parsed =
      parse_graph(input("x", "f32[3,8]") + input("w", "i8[8,5]") + " %y = matmul(%x, %w) return %y");
  EXPECT_THAT(reasons_of(*lowered(parsed, kDnnl)),
              HasSubstr("oneDNN is given no product of float32 and int8"));
}

TEST(OneDnnPrecision, FollowsARuleUnlessItsInstructionsAreTurnedOff) {
  for (const auto& [precision, requirement] : {std::pair{"int8", for_int8()}, {"bfloat16", for_bfloat16()}}) {
    const std::string model = cat(" model.pt2 --offload dnnl --precision ", precision);
    EXPECT_THAT(spanlight("offloads" + model).out,
                HasSubstr(requirement.is_met ? "dnnl.conv2d" : requirement.refusal));
    const Outcome run = spanlight("run --repeat 1" + model);
    EXPECT_EQ(run.status, 0) << run.err;
    const Outcome held_back = spanlight("run --repeat 1" + model, "ONEDNN_MAX_CPU_ISA=AVX2");
    EXPECT_EQ(held_back.status != 0, requirement.is_met);
    EXPECT_EQ(held_back.err.find(requirement.refusal) != std::string::npos, requirement.is_met)
        << held_back.err;
  }
}

}  // namespace
}  // namespace spanlight::test
