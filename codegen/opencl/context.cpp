#include "codegen/opencl/context.h"

#include <array>
#include <utility>

#include "core/support/error.h"

namespace spanlight::codegen::opencl {
namespace {

constexpr size_t kLongestQuotedLog = 2000;
constexpr double kNanosecondsPerMillisecond = 1e6;

cl_mem memory_of(std::byte* handle) { return reinterpret_cast<cl_mem>(handle); }

}  // namespace

Context::Context(Hardware hardware) : hardware_(std::move(hardware)) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(hardware_.platform), 0};
  cl_int status = CL_SUCCESS;
  context_.reset(clCreateContext(properties.data(), 1, &hardware_.device, nullptr, nullptr, &status));
  check(status, "clCreateContext");
  queue_.reset(clCreateCommandQueue(context_.get(), hardware_.device, CL_QUEUE_PROFILING_ENABLE, &status));
  check(status, "clCreateCommandQueue");
}

// A driver's threads must not be left compiling or running while the process exits.
Context::~Context() { clFinish(queue_.get()); }

template <typename Function, typename... Arguments>
void Context::enqueue(const char* call, Function function, Arguments... arguments) {
  cl_event event = nullptr;
  check(function(queue_.get(), arguments..., 0, nullptr, events_ ? &event : nullptr), call);
  if (events_) events_->emplace_back(event);
}

std::shared_ptr<std::byte> Context::allocate(int64_t bytes) {
  require(bytes <= hardware_.largest_allocation, "A tensor of ", bytes,
          " bytes is more than this OpenCL device allocates at once, which is ", hardware_.largest_allocation,
          " bytes. Place its layer on the CPU.");
  cl_int status = CL_SUCCESS;
  cl_mem memory = clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &status);
  check(status, "clCreateBuffer");
  return {reinterpret_cast<std::byte*>(memory),
          [](std::byte* handle) { clReleaseMemObject(memory_of(handle)); }};
}

void Context::upload(const std::byte* host, std::byte* handle, int64_t bytes) {
  enqueue("clEnqueueWriteBuffer", clEnqueueWriteBuffer, memory_of(handle), CL_TRUE, 0, bytes, host);
}

void Context::download(std::byte* handle, std::byte* host, int64_t bytes) {
  enqueue("clEnqueueReadBuffer", clEnqueueReadBuffer, memory_of(handle), CL_TRUE, 0, bytes, host);
}

double Context::timed(const std::function<void()>& work) {
  events_.emplace();
  try {
    work();
  } catch (...) {
    events_.reset();
    throw;
  }
  const std::vector<OwnedEvent> events =
      std::exchange(events_, std::nullopt).value_or(std::vector<OwnedEvent>());
  check(clFinish(queue_.get()), "clFinish");
  cl_ulong nanoseconds = 0;
  for (const OwnedEvent& event : events) {
    nanoseconds += query<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END) -
                   query<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_START);
  }
  return static_cast<double>(nanoseconds) / kNanosecondsPerMillisecond;
}

OwnedProgram Context::build(const std::string& source) const {
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  OwnedProgram program(clCreateProgramWithSource(context_.get(), 1, &text, nullptr, &status));
  check(status, "clCreateProgramWithSource");
  // Some drivers print their warnings, so there must be none.
  const std::string options =
      cat("-cl-std=CL1.2 -w", hardware_.rounds_correctly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  status = clBuildProgram(program.get(), 1, &hardware_.device, options.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const auto log =
        query<std::string>(clGetProgramBuildInfo, program.get(), hardware_.device, CL_PROGRAM_BUILD_LOG);
    fail("The OpenCL driver could not build the kernels. Its log says:\n", log.substr(0, kLongestQuotedLog));
  }
  check(status, "clBuildProgram");
  return program;
}

void Context::launch(cl_kernel kernel, std::span<std::byte* const> arguments, int64_t groups,
                     int64_t group_size) {
  for (cl_uint index = 0; index < arguments.size(); ++index) {
    cl_mem memory = memory_of(arguments[index]);
    check(clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<const void*>(&memory)), "clSetKernelArg");
  }
  const auto items = static_cast<size_t>(groups * group_size);
  const auto items_in_group = static_cast<size_t>(group_size);
  enqueue("clEnqueueNDRangeKernel", clEnqueueNDRangeKernel, kernel, 1, nullptr, &items, &items_in_group);
}

}  // namespace spanlight::codegen::opencl
