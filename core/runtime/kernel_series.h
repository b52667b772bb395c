// Neighbouring kernels of one device with a queue, which the host hands over together.
#pragma once

#include <memory>
#include <vector>

#include "core/runtime/device.h"
#include "core/runtime/device_queue.h"

namespace spanlight {

class KernelSeries {
 public:
  struct Call {
    /// Null where the result is empty.
    const Kernel* kernel = nullptr;
    std::vector<std::byte*> buffers;
    /// False where its indices, if it has any, are the same in every run.
    bool has_changing_indices = true;

    friend bool operator==(const Call&, const Call&) = default;
  };

  KernelSeries(DeviceQueue& queue, ThreadPool& pool) : queue_(&queue), pool_(&pool) {}

  /// Calls that are the same as the last time are recorded, and from then on replayed. Timed ones always are.
  /// Gives the time of each where it is asked to. Throws a KernelFault that does not tell which call had it.
  std::vector<double> run(std::vector<Call> calls, bool is_timed);

 private:
  void launch(size_t number) const;
  void raise_faults();

  DeviceQueue* queue_;
  ThreadPool* pool_;
  std::vector<Call> calls_;
  /// Whether these calls have run without a fault. Indices that do not change then need no further look.
  bool has_passed_ = false;
  std::unique_ptr<Recording> plain_;
  std::unique_ptr<Recording> timed_;
};

}  // namespace spanlight
