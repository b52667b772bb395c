// The interface between the executor and a code generator.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/ir/graph.h"
#include "core/target/target.h"
#include "core/support/error.h"

namespace spanlight {

class DeviceQueue;
class ThreadPool;

/// One fused group as a graph of its own, with one output. Its `input` nodes carry the operands' layouts,
/// and its only constants are literals. It has one of these forms:
/// - a map: elementwise and movement nodes;
/// - a reduce node, with a map before it and an epilogue after it;
/// - a contraction or window node that reads inputs, with an epilogue after it;
/// - a scan, scatter or sort node that reads inputs or literals;
/// - on the CPU, attention: matmul, softmax of the last axis and matmul, each with an epilogue and read
///   as the next one's first operand. The other operands of the products are inputs or maps;
/// - on the CPU, pooling or a depthwise convolution, with a convolution before it, a pointwise one after it,
///   or both, joined in the same way.
/// An epilogue is elementwise nodes of the anchor's shape, whose other operands are inputs and literals.
/// An input that is the same on every run has the attribute `constant`, and its device has its memory scope.
/// Only the layouts of inputs and of the output mean anything.
struct KernelSource {
  std::string name;
  Graph body;
};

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
  /// `buffers` holds the body's inputs in order and then its output, which overlaps none of them. They are
  /// aligned to their element only, and nothing past their ends may be touched. The output is never empty.
  /// On a device with a queue they are its handles, and the kernel may still be running on return; one that
  /// can fault waits.
  virtual void run(std::span<std::byte* const> buffers, ThreadPool& pool) const = 0;
};

class Device {
 public:
  /// Told how many kernels are done.
  using Progress = std::function<void(size_t done)>;

  virtual ~Device() = default;
  /// Null where the device works in the host's memory.
  virtual DeviceQueue* queue() { return nullptr; }
  virtual const Target& target() const = 0;
  /// One kernel for each source; the caller has merged equal ones. Kernels may outlive the device.
  virtual std::vector<std::shared_ptr<const Kernel>> compile(const std::vector<KernelSource>& sources,
                                                             ThreadPool& pool, const Progress& progress) = 0;
};

/// Opens what runs the kernels of one backend on one device. Throws where this machine has none, and says
/// what is missing.
using DeviceProvider = std::function<std::shared_ptr<Device>(const VirtualDevice&, Backend)>;

}  // namespace spanlight
