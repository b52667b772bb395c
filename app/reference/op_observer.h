// Follows a run of a source graph op by op, on LibTorch's own values.
#pragma once

#include "app/reference/calls.h"
#include "app/reference/reference.h"
#include "core/support/error.h"

namespace spanlight::reference {

/// Ends the run with its own sentence, where any other failure is told as LibTorch's.
class ObserverError : public Error {
 public:
  using Error::Error;
};

class OpObserver {
 public:
  virtual ~OpObserver() = default;
  /// The node at that position in the body is next.
  virtual void reach(size_t position) = 0;
  /// A weight or an input is about to be read for the first time.
  virtual void load(const SourceValue& source, const at::Tensor& tensor) = 0;
  /// A node with blocks is about to run them.
  virtual void enter_control(const Call& call) = 0;
  /// Stands in for `call_op`.
  virtual Values run(Call& call) = 0;
  /// The model's results.
  virtual void give(const Values& results) = 0;
};

/// Runs the whole body.
void run_observed(const SourceModel& model, ReferenceOptions options, OpObserver& observer);

}  // namespace spanlight::reference
