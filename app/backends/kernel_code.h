// The text of a kernel's code in each of its forms. It needs no device, and loads no driver.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/protocol/reports.h"
#include "core/runtime/device.h"

namespace spanlight {

namespace codegen {
struct Program;
}

struct CodeOptions {
  /// 0 for every core.
  int threads = 0;
  /// 75 for sm_75.
  int cuda_architecture = 75;
};

struct CodeForm {
  /// `schedule`, `loops`, `llvm`, `asm`, `opencl` or `ptx`.
  std::string_view name;
  std::string_view title;
  std::string_view extension;
  std::string (*write)(const codegen::Program& program, const CodeOptions& options);
};

/// The forms that native kernels have on one kind of device, from the highest level to the lowest.
std::vector<CodeForm> code_forms(DeviceKind kind);

/// For a GPU it assumes a typical one's limits.
std::string write_code(const KernelSource& source, DeviceKind kind, const CodeForm& form,
                       const CodeOptions& options);

/// Every form of the kernel of that name in a final graph or its regions. Throws where there is none.
KernelCode kernel_code(const Graph& graph, const Origins& origins, const std::string& kernel,
                       const CodeOptions& options);

}  // namespace spanlight
