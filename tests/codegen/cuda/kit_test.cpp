// The PTX of every case: whether NVIDIA's assembler takes it, and whether it computes what the CPU does.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "codegen/cuda/architecture.h"
#include "codegen/cuda/ptx.h"
#include "codegen/schedule/gpu/schedule.h"
#include "core/ops/op.h"
#include "tests/codegen/cuda/cases.h"
#include "tests/codegen/cuda/kit/replay.h"
#include "tests/codegen/cuda/recorder.h"
#include "tests/codegen/cuda/stand_in/location.h"
#include "tests/support/error_of.h"

namespace spanlight::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class CudaKit : public testing::Test {
 protected:
  static std::string folder() { return cat(testing::TempDir(), "spanlight_cuda_kit_", getpid()); }
  static void SetUpTestSuite() { write_kit(folder(), 75); }
  static void TearDownTestSuite() { std::filesystem::remove_all(folder()); }

  /// What a command prints, and then `failed` if it does.
  static std::string output_of(const std::string& command) {
    // NOLINTNEXTLINE(bugprone-command-processor): the shell redirects the output.
    const int status = std::system(cat(command, " >'", folder(), "/log' 2>&1").c_str());
    return read_file(folder() + "/log") + (status == 0 ? "" : "failed");
  }
};

TEST(CudaCases, HoldEveryNativeOp) {
  std::set<std::string_view> used{"fill", "relayout"};
  for (const GraphCase& one : graph_cases()) {
    const auto graph = parse_graph(one.text).graph;
    for (const NodePtr& node : graph->nodes()) used.insert(node->op_name());
  }
  for (const OpDefinition& op : all_ops()) {
    const bool has_kernel = op.op_class != OpClass::Source && op.op_class < OpClass::Composite;
    EXPECT_TRUE(!has_kernel || used.contains(op.name)) << op.name;
  }
}

TEST(CudaCases, OnlyWeightsInTheConstantScopeAreReadNonCoherently) {
  const auto ptx_on = [](const std::string& device) {
    const PlacedCase placed(
        "%x = input(name=x) : f32[9]  %w = constant(name=w) : f32[9]  %y = mul(%x, %w)  return %y", device);
    const KernelSource source = kernel_source(placed.graph(), make_plan(placed.graph()).steps.at(1));
    return cuda::compile_to_ptx(codegen::schedule_for_gpu(source, cuda::target_for()), 75).ptx;
  };
  EXPECT_THAT(ptx_on("cuda:0"), Not(HasSubstr(".nc.")));
  EXPECT_THAT(ptx_on("cuda:0/constant"), AllOf(HasSubstr("ld.global.nc.f32"), HasSubstr("ld.global.f32")));
}

TEST(CudaCases, ADifferenceIsFound) {
  for (const DType dtype : {DType::Int32, DType::Float16, DType::BFloat16, DType::Float32, DType::Float64}) {
    const Tensor expected = Tensor::from_values(dtype, {2}, {1, -3});
    const Tensor actual = Tensor::from_values(dtype, {2}, {1, -4});
    EXPECT_THAT(error_of([&] { require_agreement(to_string(dtype), bytes_of(actual), bytes_of(expected)); }),
                HasSubstr(is_float(dtype) ? "Element 1 is -4" : "Byte 4 differs"));
  }
}

TEST_F(CudaKit, PassesOnTheStandIn) {
  const size_t count = graph_cases().size();
  EXPECT_THAT(output_of(cat("LD_LIBRARY_PATH='", stand_in_folder(), "' '", bin_dir(), "/run_cuda_kit' '",
                            folder(), "/cases'")),
              testing::EndsWith(cat(count, " of ", count, " cases passed\n")));
}

TEST_F(CudaKit, HoldsEveryHeaderThatItIncludes) {
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder() + "/source")) {
    if (file.is_directory()) continue;
    for (const std::string& line : split(read_file(file.path()), '\n')) {
      if (!line.starts_with("#include \"")) continue;
      EXPECT_TRUE(std::filesystem::exists(cat(folder(), "/source/", split(line, '"').at(1)))) << line;
    }
  }
}

TEST_F(CudaKit, EveryKernelAssembles) {
  const std::string ptxas = SPANLIGHT_PTXAS;
  if (ptxas.empty()) GTEST_SKIP() << "skipped: there is no ptxas";
  record_cases(folder() + "/sm_90", 90);
  for (const auto& [cases, architecture] : {std::pair{"/cases", "sm_75"}, {"/sm_90", "sm_90"}}) {
    size_t kernels = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder() + cases)) {
      if (file.path().extension() != ".ptx") continue;
      ++kernels;
      EXPECT_EQ(output_of(cat('\'', ptxas, "' --warning-as-error --warn-on-spills -arch=", architecture,
                              " -o '", folder(), "/cubin' '", file.path().string(), '\'')),
                "")
          << file.path();
    }
    EXPECT_GT(kernels, graph_cases().size());
  }
}

}  // namespace
}  // namespace spanlight::test
