// The memory of the buffers that a model writes, which lasts from run to run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/ir/tensor.h"
#include "core/runtime/device_queue.h"

namespace spanlight {

class ModelState {
 public:
  /// Gives the buffer's memory on its device, which holds `saved`. `queue` is null for the host.
  Tensor add(const std::string& name, const Tensor& saved, DeviceQueue* queue);
  bool contains(const std::string& name) const { return buffers_.contains(name); }
  bool holds(const Tensor& tensor) const;

  /// Whether the runs that follow leave their stores behind. Scatters in place write in any case.
  void set_keeps_stores(bool keeps) { keeps_stores_ = keeps; }
  /// `value` is on the buffer's device. The store takes effect in `finish_run`, since the run may still read
  /// the buffer.
  void store(const std::string& name, const Tensor& value, DeviceQueue* queue);
  void note_write(const Tensor& tensor);
  void finish_run();
  /// Gives each buffer that has changed its saved value.
  void restore();

 private:
  struct Buffer {
    Tensor saved;
    Tensor memory;
    DeviceQueue* queue = nullptr;
    /// On the host. It has no data while no store waits.
    Tensor stored;

    void assign(const Tensor& on_host) const;
  };

  std::map<std::string, Buffer> buffers_;
  /// By a buffer's memory, whether it may differ from the saved value.
  std::map<const std::byte*, bool> is_changed_;
  bool keeps_stores_ = false;
};

}  // namespace spanlight
