// The open model's memory by layer, and its load on each device. Both are of the final stage, whichever stage
// is shown.
#pragma once

#include <QObject>
#include <QThreadPool>
#include <memory>

#include "core/runtime/device_loads.h"

namespace spanlight::ui {

class OpenModel;

/// It counts on a thread of its own, since a large model's first graph need not wait for that.
class Footprint final : public QObject {
  Q_OBJECT

 public:
  explicit Footprint(OpenModel& model);

  /// Null until it is counted. Of a model without IR, it has only the tensors in the file.
  const std::shared_ptr<const MemoryUse>& memory() const { return memory_; }
  /// Empty until then, and for such a model.
  const DeviceLoads& loads() const { return loads_; }
  bool is_counting() const { return is_counting_; }

 signals:
  void changed();

 private:
  void forget();
  void count();

  OpenModel& model_;
  std::shared_ptr<const MemoryUse> memory_;
  DeviceLoads loads_;
  bool is_counting_ = false;
  /// Grows with each model, so that the figures of an earlier one are dropped.
  uint64_t generation_ = 0;
  /// Last, so that its work ends before the other members do.
  QThreadPool pool_;
};

}  // namespace spanlight::ui
