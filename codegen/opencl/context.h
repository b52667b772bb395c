// One OpenCL device at work: its memory, its compiler and its queue.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codegen/opencl/hardware.h"
#include "core/runtime/device_queue.h"

namespace spanlight::codegen::opencl {

/// Its memory handles are `cl_mem`s.
class Context : public DeviceQueue {
 public:
  explicit Context(Hardware hardware);
  ~Context() override;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const Hardware& hardware() const { return hardware_; }

  std::shared_ptr<std::byte> allocate(int64_t bytes) override;
  void upload(const std::byte* host, std::byte* handle, int64_t bytes) override;
  void download(std::byte* handle, std::byte* host, int64_t bytes) override;
  double timed(const std::function<void()>& work) override;

  /// A failure quotes the compiler's log.
  OwnedProgram build(const std::string& source) const;
  void launch(cl_kernel kernel, std::span<std::byte* const> arguments, int64_t groups, int64_t group_size);

 private:
  /// Calls a `clEnqueue...` function, of which `arguments` are those between the queue and the wait list.
  template <typename Function, typename... Arguments>
  void enqueue(const char* call, Function function, Arguments... arguments);

  Hardware hardware_;
  OwnedContext context_;
  OwnedQueue queue_;
  /// Present while work is timed.
  std::optional<std::vector<OwnedEvent>> events_;
};

}  // namespace spanlight::codegen::opencl
