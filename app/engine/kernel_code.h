// The text of a kernel's code in each of its forms. It needs no device, and loads no driver.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/device.h"

namespace spanlight {

struct CodeForm {
  DeviceKind kind;
  /// `loops`, `llvm`, `asm`, `opencl` or `ptx`.
  std::string_view name;
  std::string_view extension;
  /// For a GPU it assumes a typical one's limits.
  std::string (*write)(const KernelSource& source, int cuda_architecture);
};

/// The forms that native kernels have on one kind of device.
std::vector<CodeForm> code_forms(DeviceKind kind);

}  // namespace spanlight
