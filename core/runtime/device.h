// The interface between the executor and a code generator.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/runtime/artifact.h"
#include "core/support/error.h"

namespace spanlight {

class DeviceQueue;
class ThreadPool;

/// Thrown by a kernel whose data is at fault, as with an index out of range.
class KernelFault : public Error {
 public:
  KernelFault(const std::string& message, size_t position) : Error(message), position_(position) {}
  /// The node's position in the kernel's body.
  size_t position() const { return position_; }

 private:
  size_t position_;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  /// `buffers` holds the body's inputs in order and then its output. That overlaps none of them, unless the
  /// plan has it take the very place of one. They are aligned to their element only, and nothing past their
  /// ends may be touched. The output is never empty. On a device with a queue they are its handles, and the
  /// kernel may still be running on return.
  virtual void run(std::span<std::byte* const> buffers, ThreadPool& pool) const = 0;
  /// On a device with a queue, `run` throws no KernelFault, and this does. It waits only where the kernel
  /// checks indices, and covers all its runs since the last call.
  virtual void raise_fault() const {}
};

class Device {
 public:
  /// Told how many kernels are done.
  using Progress = std::function<void(size_t done)>;

  virtual ~Device() = default;
  /// Null where the device works in the host's memory.
  virtual DeviceQueue* queue() { return nullptr; }
  virtual Target target() const = 0;
  /// Generates the code of each kernel for its target, and makes it ready to run. Each artifact is left as
  /// its code was made: with the choices of its schedule, and with any limit that the driver turned out to
  /// set. Kernels may outlive the device.
  virtual std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> kernels, ThreadPool& pool,
                                                          const Progress& progress) = 0;
  /// Whether only `load` tells a kernel's final target, as when a driver limits the work-groups of one that
  /// takes many registers, or when its choices are timed.
  virtual bool limits_depend_on_code() const { return false; }
};

/// Opens what runs the kernels of one backend on one device. Throws where this machine has none, and says
/// what is missing.
using DeviceProvider = std::function<std::shared_ptr<Device>(const VirtualDevice&, Backend)>;

}  // namespace spanlight
