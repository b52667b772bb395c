#include "core/runtime/kernel_series.h"

#include <exception>

namespace spanlight {

std::vector<double> KernelSeries::run(std::vector<Call> calls, bool is_timed) {
  const bool is_repeated = calls == calls_;
  if (!is_repeated) {
    calls_ = std::move(calls);
    has_passed_ = false;
    plain_.reset();
    timed_.reset();
  }
  std::unique_ptr<Recording>& recording = is_timed ? timed_ : plain_;
  if (!recording && (is_repeated || is_timed))
    recording = queue_->record(calls_.size(), [this](size_t number) { launch(number); }, is_timed);
  std::vector<double> times;
  if (recording) {
    recording->replay();
    if (is_timed) times = recording->milliseconds();
  } else {
    for (size_t number = 0; number < calls_.size(); ++number) {
      if (is_timed) {
        times.push_back(queue_->timed([&] { launch(number); }));
      } else {
        launch(number);
      }
    }
  }
  raise_faults();
  return times;
}

void KernelSeries::launch(size_t number) const {
  if (const Call& call = calls_[number]; call.kernel) call.kernel->run(call.buffers, *pool_);
}

/// Every kernel is asked, so that none keeps its fault for a later run.
void KernelSeries::raise_faults() {
  std::exception_ptr first;
  for (const Call& call : calls_) {
    try {
      if (call.kernel && (call.has_changing_indices || !has_passed_)) call.kernel->raise_fault();
    } catch (const KernelFault&) {
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
  has_passed_ = true;
}

}  // namespace spanlight
