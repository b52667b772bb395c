// The PTX of every case: whether NVIDIA's assembler takes it, and whether it computes what the CPU does.
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <set>

#include "codegen/cuda/architecture.h"
#include "codegen/cuda/cuda_device.h"
#include "codegen/cuda/ptx.h"
#include "codegen/schedule/gpu/schedule.h"
#include "core/ops/op.h"
#include "tests/codegen/cuda/cases.h"
#include "tests/codegen/cuda/stand_in/location.h"
#include "tests/support/error_of.h"
#include "tests/support/scratch_folder.h"

namespace spanlight::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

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

TEST(CudaCases, LoadsAreWideAndProductsUseTensorCores) {
  const auto ptx_of = [](const char* op, const char* dtype, int architecture) {
    const PlacedCase placed(cat("%x = input(name=x) : ", dtype, "[512,512]  %w = constant(name=w) : ", dtype,
                                "[512,512]  %y = ", op, "  return %y"),
                            "cuda:0");
    // The last step is the copy to the host.
    const KernelSource source = kernel_source(placed.graph(), make_plan(placed.graph()).steps.end()[-2]);
    return cuda::compile_to_ptx(codegen::schedule_for_gpu(source, cuda::target_for(architecture)),
                                architecture)
        .ptx;
  };
  const auto has_no_narrow_load = Not(ContainsRegex(R"(ld\.global(\.nc)?\.[fub])"));
  for (const char* op : {"mul(%x, %w)", "sum(%x, axes=[1], keep=false)", "matmul(%x, %w)"})
    EXPECT_THAT(ptx_of(op, "f32", 75), AllOf(HasSubstr("ld.global.nc.v4."), has_no_narrow_load)) << op;
  // A launch that overlaps the one before must not take its inputs for unchanging.
  EXPECT_THAT(ptx_of("mul(%x, %w)", "f32", 90),
              AllOf(HasSubstr("ld.global.v4."), Not(HasSubstr(".nc.")), has_no_narrow_load));
  const auto has_only_wide_loads = AllOf(HasSubstr("cp.async.cg"), has_no_narrow_load);
  EXPECT_THAT(ptx_of("matmul(%x, %w)", "f32", 90), AllOf(Not(HasSubstr("mma.")), has_only_wide_loads));
  EXPECT_THAT(ptx_of("matmul(%x, %w, tf32=true)", "f32", 80),
              AllOf(HasSubstr("tf32.tf32"), has_only_wide_loads));
  EXPECT_THAT(ptx_of("sum(%x, axes=[1], keep=false)", "f32", 75), HasSubstr("shfl.sync"));
  const char* product = "matmul(%x, %w, wide=true)";
  EXPECT_THAT(ptx_of(product, "bf16", 80),
              AllOf(HasSubstr("mma.sync.aligned.m16n8k16"), has_only_wide_loads));
  EXPECT_THAT(ptx_of(product, "i8", 90), AllOf(HasSubstr("mma.sync.aligned.m16n8k32"), has_only_wide_loads));
  EXPECT_THAT(ptx_of(product, "f16", 75), HasSubstr("mma.sync.aligned.m16n8k8"));
  EXPECT_THAT(ptx_of(product, "bf16", 75), Not(HasSubstr("mma.")));
  EXPECT_THAT(ptx_of(product, "f16", 70), Not(HasSubstr("mma.")));
}

TEST(CudaCases, ADifferenceIsFound) {
  for (const DType dtype : {DType::Int32, DType::Float16, DType::BFloat16, DType::Float32, DType::Float64}) {
    const Tensor expected = Tensor::from_values(dtype, {2}, {1, -3});
    const Tensor actual = Tensor::from_values(dtype, {2}, {1, -4});
    EXPECT_THAT(error_of([&] { require_agreement(actual, expected); }), HasSubstr("Element 1 is -4"));
  }
}

TEST(CudaCases, GiveTheAnswersOfTheCpuOnTheStandIn) {
  const std::shared_ptr<Device> device = open_cuda_device(0, stand_in_library());
  for (const GraphCase& one : graph_cases()) EXPECT_NO_THROW(compare_with_cpu(one, device)) << one.name;
}

/// What ptxas prints, and then `failed` if it does.
std::string complaints_about(const std::string& ptx, const char* architecture, const ScratchFolder& folder) {
  const std::string command =
      cat('\'', SPANLIGHT_PTXAS, "' --warning-as-error --warn-on-spills -arch=", architecture, " -o '",
          folder.path("cubin"), "' '", folder.write("kernel.ptx", ptx), "' >'", folder.path("log"), "' 2>&1");
  // NOLINTNEXTLINE(bugprone-command-processor): the shell redirects the output.
  const int status = std::system(command.c_str());
  std::ifstream log(folder.path("log"));
  return std::string(std::istreambuf_iterator(log), {}) + (status == 0 ? "" : "failed");
}

TEST(CudaCases, EveryKernelAssembles) {
  if (std::string_view(SPANLIGHT_PTXAS).empty()) GTEST_SKIP() << "skipped: there is no ptxas";
  const ScratchFolder folder;
  size_t kernels = 0;
  for (const GraphCase& one : graph_cases()) {
    const PlacedCase placed(one.text, one.device);
    for (const PlanStep& step : make_plan(placed.graph()).steps) {
      if (step.kind != PlanStep::Kind::Kernel || step.node->device.is_host()) continue;
      ++kernels;
      // A driver compiles the PTX of sm_90 for later devices.
      for (const auto& [made_for, name] :
           {std::pair{75, "sm_75"}, {80, "sm_80"}, {90, "sm_90"}, {90, "sm_120"}}) {
        const auto program =
            codegen::schedule_for_gpu(kernel_source(placed.graph(), step), cuda::target_for(made_for));
        EXPECT_EQ(complaints_about(cuda::compile_to_ptx(program, made_for).ptx, name, folder), "")
            << one.name << ": " << program.name << " for " << name;
      }
    }
  }
  EXPECT_GT(kernels, graph_cases().size());
}

}  // namespace
}  // namespace spanlight::test
