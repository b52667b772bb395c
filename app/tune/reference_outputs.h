// The outputs of the model in float32, which every trial is compared with.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/session/session.h"

namespace spanlight::tuning {

/// The reference is that of `spanlight accuracy`. Its outputs are kept while they are small, and otherwise
/// computed again each time.
class ReferenceOutputs {
 public:
  /// `notes` gets what the reference still holds narrow.
  ReferenceOutputs(const LoweringJob& job, Samples samples, const ProgramOptions& options,
                   std::vector<std::string>& notes);

  /// `inputs` are that sample's.
  std::vector<Tensor> of(size_t sample, const std::vector<Tensor>& inputs);

 private:
  Samples samples_;
  /// Null once all outputs are kept.
  std::unique_ptr<Program> program_;
  /// Of the first samples.
  std::vector<std::vector<Tensor>> kept_;
  int64_t kept_bytes_ = 0;
};

}  // namespace spanlight::tuning
