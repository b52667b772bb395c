#include "app/engine/kernel_code.h"

#include "codegen/cuda/architecture.h"
#include "codegen/cuda/ptx.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/llvm/jit.h"
#include "codegen/loops/printer.h"
#include "codegen/opencl/source.h"
#include "codegen/schedule/schedule.h"
#include "core/runtime/thread_pool.h"

namespace spanlight {
namespace {

using namespace codegen;
using Source = const KernelSource&;

Program for_cpu(Source source) {
  static const int kThreads = ThreadPool().size();
  Target target = host_target();
  target.threads = kThreads;
  return schedule(source, target);
}

Program for_opencl(Source source) { return schedule_for_gpu(source, {}); }
Program for_cuda(Source source) { return schedule_for_gpu(source, cuda::schedule_target()); }

}  // namespace

std::vector<CodeForm> code_forms(DeviceKind kind) {
  using enum DeviceKind;
  std::vector<CodeForm> forms{
      {Cpu, "loops", "loops", [](Source source, int) { return to_string(for_cpu(source)); }},
      {Cpu, "llvm", "ll", [](Source source, int) { return llvm_ir_of(for_cpu(source), host_target()); }},
      {Cpu, "asm", "s", [](Source source, int) { return assembly_of(for_cpu(source), host_target()); }},
      {OpenCl, "loops", "loops", [](Source source, int) { return to_string(for_opencl(source)); }},
      {OpenCl, "opencl", "cl",
       [](Source source, int) { return opencl_source(std::vector{for_opencl(source)}); }},
      {Cuda, "loops", "loops", [](Source source, int) { return to_string(for_cuda(source)); }},
      {Cuda, "llvm", "ll",
       [](Source source, int architecture) { return cuda::llvm_ir_of(for_cuda(source), architecture); }},
      {Cuda, "ptx", "ptx",
       [](Source source, int architecture) {
         return cuda::compile_to_ptx(for_cuda(source), architecture).ptx;
       }},
  };
  std::erase_if(forms, [&](const CodeForm& form) { return form.kind != kind; });
  return forms;
}

}  // namespace spanlight
