#include "codegen/opencl/api.h"

#include "core/support/error.h"

namespace spanlight::codegen::opencl {
namespace {

std::string_view meaning_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
      return "the device is not available";
    case CL_COMPILER_NOT_AVAILABLE:
      return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return "the device is out of memory";
    case CL_OUT_OF_RESOURCES:
      return "the device is out of resources";
    case CL_OUT_OF_HOST_MEMORY:
      return "the host is out of memory";
    case CL_INVALID_BUFFER_SIZE:
      return "the device cannot hold a buffer of this size";
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
      return "the work-group is too large for the device";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
      return "a kernel or a copy failed on the device";
    default:
      return "the driver refused";
  }
}

}  // namespace

void check(cl_int status, std::string_view call) {
  if (status != CL_SUCCESS)
    fail("OpenCL failed in ", call, ": ", meaning_of(status), " (error ", status, ").");
}

}  // namespace spanlight::codegen::opencl
