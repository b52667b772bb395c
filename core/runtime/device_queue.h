// The memory and the work queue of a device that does not share the host's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace spanlight {

/// Work happens in the order that it is asked for. Every method throws where the driver reports a failure.
class DeviceQueue {
 public:
  virtual ~DeviceQueue() = default;

  /// A handle that only this device and its kernels can interpret. `bytes` is positive.
  virtual std::shared_ptr<std::byte> allocate(int64_t bytes) = 0;
  /// These two fill or read the start of an allocation, and wait until they have.
  virtual void upload(const std::byte* host, std::byte* handle, int64_t bytes) = 0;
  virtual void download(std::byte* handle, std::byte* host, int64_t bytes) = 0;
  /// Waits for the kernels and copies that `work` asks for, and gives their milliseconds by the device's
  /// events.
  virtual double timed(const std::function<void()>& work) = 0;
};

}  // namespace spanlight
