// OpenCL 1.2's C interface with ownership, and with its failures as sentences.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace spanlight::codegen::opencl {

/// Throws unless the function named `call` succeeded.
void check(cl_int status, std::string_view call);

template <auto Release>
struct Releaser {
  void operator()(auto handle) const { Release(handle); }
};

template <typename Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using OwnedContext = Owned<cl_context, clReleaseContext>;
using OwnedQueue = Owned<cl_command_queue, clReleaseCommandQueue>;
using OwnedProgram = Owned<cl_program, clReleaseProgram>;
using OwnedKernel = Owned<cl_kernel, clReleaseKernel>;
using OwnedEvent = Owned<cl_event, clReleaseEvent>;

/// Asks one of the `clGet...Info` functions. `about` are its arguments before the size.
template <typename Answer, typename Function, typename... About>
Answer query(Function function, About... about) {
  Answer answer{};
  if constexpr (requires { answer.resize(0); }) {
    size_t bytes = 0;
    check(function(about..., 0, nullptr, &bytes), "a query");
    answer.resize(bytes / sizeof(typename Answer::value_type));
    check(function(about..., bytes, answer.data(), nullptr), "a query");
    if constexpr (std::is_same_v<Answer, std::string>)
      answer.erase(answer.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  } else {
    check(function(about..., sizeof(answer), &answer, nullptr), "a query");
  }
  return answer;
}

}  // namespace spanlight::codegen::opencl
