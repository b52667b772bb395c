// The memory and the work queue of a device that does not share the host's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace spanlight {

/// A series of kernels that one call queues whole, so that the device never waits for the host between them.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void replay() const = 0;
  /// Of one that is timed: waits for the last replay, and gives each kernel's time.
  virtual std::vector<double> milliseconds() const = 0;
};

/// Work happens in the order that it is asked for. Every method throws where the driver reports a failure.
class DeviceQueue {
 public:
  virtual ~DeviceQueue() = default;

  /// A handle that only this device and its kernels can interpret. `bytes` is positive.
  virtual std::shared_ptr<std::byte> allocate(int64_t bytes) = 0;
  /// Memory of the host that downloads reach sooner than other memory. Null where there is none.
  virtual std::shared_ptr<std::byte> allocate_on_host(int64_t /*bytes*/) { return nullptr; }
  /// These two fill or read the start of an allocation. On return they are done with the host's memory.
  virtual void upload(const std::byte* host, std::byte* handle, int64_t bytes) = 0;
  virtual void download(std::byte* handle, std::byte* host, int64_t bytes) = 0;
  /// Waits for the kernels and copies that `work` asks for, and gives their milliseconds by the device's
  /// events.
  virtual double timed(const std::function<void()>& work) = 0;
  /// Notes, without running them, the kernels that `launch` asks for when it is called with each number below
  /// `count`. Null where the device cannot, and then `launch` is not called.
  virtual std::unique_ptr<Recording> record(size_t /*count*/, const std::function<void(size_t)>& /*launch*/,
                                            bool /*is_timed*/) {
    return nullptr;
  }
};

}  // namespace spanlight
