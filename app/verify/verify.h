// Asks whether the compiled model does what its source graph says, kernel by kernel and then as a whole.
#pragma once

#include <functional>
#include <memory>

#include "app/reference/reference.h"
#include "core/protocol/reports.h"
#include "core/runtime/program.h"

namespace spanlight {

struct VerifyJob {
  Program& program;
  const ModelInfo& info;
  const std::vector<Tensor>& inputs;
  /// The names of those whose values nobody gave.
  std::vector<std::string> made_up_inputs;
  /// Starts LibTorch on the model and on `inputs`, which it adds to the options.
  std::function<std::unique_ptr<Reference>(ReferenceOptions)> start_reference;
  /// Evaluates a constant of the graph.
  std::function<Tensor(const Node&)> constant_value;
  ProgressSink progress;
};

/// Throws where the compiled model fails to run.
VerifyReport verify_run(const VerifyJob& job);

}  // namespace spanlight
