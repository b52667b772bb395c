// An artifact that is loaded on its devices, and ready to run.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/runtime/executor.h"
#include "core/runtime/profile.h"
#include "core/runtime/thread_pool.h"

namespace spanlight {

/// `total` is 0 where it is not known.
using ProgressSink = std::function<void(const std::string& activity, int64_t done, int64_t total)>;

struct ProgramOptions {
  /// 0 uses every core.
  int threads = 0;
  DeviceProvider devices;
  ForeignProvider foreign;
  ProgressSink progress;
};

class Program {
 public:
  /// Generates the kernels' code and computes the constants. `origins` must outlive the program. Throws where
  /// this machine lacks a device that the graph uses.
  Program(Artifact artifact, const Origins& origins, const ProgramOptions& options);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// Starts from the saved values of the buffers that the model writes.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const Observer& observer = {},
                          Watching watching = Watching::Results);
  /// Goes on from what the last step left in those buffers, as a decoder does from token to token. The first
  /// step after a `run` starts from the saved values. Throws where a buffer cannot be kept.
  std::vector<Tensor> step(const std::vector<Tensor>& inputs);
  /// What `run` does first, for a caller that does not want to time it.
  void restore_state();

  /// What an Observer was given, in the host's memory and still in its layout. It lasts no longer than
  /// `result`.
  Tensor on_host(const PlanStep& step, const Tensor& result);

  ThreadPool& pool() { return pool_; }
  const Graph& graph() const { return *artifact_.graph; }
  /// As it was loaded: each kernel has its target and its choices, and every computed constant is known.
  const Artifact& artifact() const { return artifact_; }
  /// A report with what is known before any run.
  const RunReport& setup() const { return setup_; }

 private:
  void load_kernels(const ProgressSink& progress);
  void compute_constants();

  Artifact artifact_;
  ThreadPool pool_;
  Devices devices_;
  std::vector<std::shared_ptr<const Kernel>> kernels_;
  ExecutionContext context_;
  std::optional<Executor> executor_;
  RunReport setup_;
  bool is_stepping_ = false;
};

}  // namespace spanlight
