// The devices that the installed OpenCL drivers offer, and their limits.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/opencl/api.h"
#include "codegen/schedule/gpu/schedule.h"

namespace spanlight::codegen::opencl {

struct Hardware {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  bool is_gpu = false;
  std::string description;
  /// Why kernels cannot run on it; empty where they can.
  std::string why_unusable;
  Target target;
  int64_t memory_bytes = 0;
  int64_t largest_allocation = 0;
  /// Whether it can be asked for correctly rounded division and square roots of float32.
  bool rounds_correctly = false;
};

/// The devices of all platforms: usable ones first, and of those the GPUs. Throws where there is none.
std::vector<Hardware> find_hardware();

}  // namespace spanlight::codegen::opencl
