#include "codegen/opencl/hardware.h"

#include <algorithm>
#include <utility>

#include "core/support/error.h"

namespace spanlight::codegen::opencl {
namespace {

template <typename Answer>
Answer ask(cl_device_id device, cl_device_info what) {
  return query<Answer>(clGetDeviceInfo, device, what);
}

template <typename Answer>
int64_t count(cl_device_id device, cl_device_info what) {
  return static_cast<int64_t>(ask<Answer>(device, what));
}

/// The answer of `clGetPlatformIDs` or `clGetDeviceIDs`, for which finding nothing is an error.
template <typename Id, typename Function, typename... About>
std::vector<Id> list(Function function, About... about) {
  cl_uint size = 0;
  if (function(about..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::vector<Id> ids(size);
  if (function(about..., size, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

Target target_of(cl_device_id device) {
  const auto widest =
      static_cast<int64_t>(ask<std::vector<size_t>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES).at(0));
  return {
      .name = ask<std::string>(device, CL_DEVICE_NAME),
      .group_size =
          std::min({Target{}.group_size, widest, count<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)}),
      .local_bytes = count<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
      .constant_bytes = count<cl_ulong>(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
      .constant_buffers = count<cl_uint>(device, CL_DEVICE_MAX_CONSTANT_ARGS),
      .parameters = count<size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE) / int64_t{sizeof(cl_ulong)},
      .compute_units = std::max<int64_t>(1, count<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
      .has_float64 = ask<std::string>(device, CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos,
  };
}

std::string why_unusable(cl_device_id device) {
  if (ask<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE) return "its driver reports it as unavailable";
  if (ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) return "its driver has no compiler";
  if (ask<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) return "it is big-endian";
  const auto version = ask<std::string>(device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) return "it lacks OpenCL 1.2";
  const bool has_int64 =
      ask<std::string>(device, CL_DEVICE_PROFILE) == "FULL_PROFILE" ||
      ask<std::string>(device, CL_DEVICE_EXTENSIONS).find("cles_khr_int64") != std::string::npos;
  return has_int64 ? "" : "it lacks 64-bit integers";
}

Hardware examine(cl_platform_id platform, cl_device_id device) {
  const auto type = ask<cl_device_type>(device, CL_DEVICE_TYPE);
  // Some drivers for CPUs claim every type.
  const bool is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0;
  Hardware hardware{
      .platform = platform,
      .device = device,
      .is_gpu = !is_cpu && (type & CL_DEVICE_TYPE_GPU) != 0,
      .why_unusable = why_unusable(device),
      .target = target_of(device),
      .memory_bytes = count<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
      .largest_allocation = count<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .rounds_correctly = (ask<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) &
                           CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
  };
  const char* other_kind = is_cpu ? "a CPU" : "an accelerator";
  hardware.description = cat(
      "OpenCL on ", hardware.is_gpu ? "a GPU" : other_kind, ": ", ask<std::string>(device, CL_DEVICE_NAME),
      " (", query<std::string>(clGetPlatformInfo, platform, CL_PLATFORM_NAME), "), ",
      hardware.target.compute_units, " compute units, ", hardware.memory_bytes / 1024 / 1024, " MB",
      hardware.target.has_float64 ? "" : ", no float64");
  return hardware;
}

}  // namespace

std::vector<Hardware> find_hardware() {
  const auto platforms = list<cl_platform_id>(clGetPlatformIDs);
  require(!platforms.empty(), "No OpenCL driver is installed.");
  std::vector<Hardware> found;
  for (cl_platform_id platform : platforms) {
    for (cl_device_id device : list<cl_device_id>(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      try {
        found.push_back(examine(platform, device));
      } catch (const Error& error) {
        found.push_back(
            {.description = "An OpenCL device", .why_unusable = cat("it does not answer. ", error.what())});
      }
    }
  }
  require(!found.empty(), "The installed OpenCL drivers find no device.");
  const auto rank = [](const Hardware& hardware) {
    return std::pair(!hardware.why_unusable.empty(), !hardware.is_gpu);
  };
  std::stable_sort(found.begin(), found.end(),
                   [&](const Hardware& left, const Hardware& right) { return rank(left) < rank(right); });
  return found;
}

}  // namespace spanlight::codegen::opencl
