// A model that is compiled and ready to run.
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
  /// Generates the code of a `final` graph and evaluates its constants. `origins` must outlive the program.
  /// Throws where this machine lacks a device that the graph uses.
  Program(const std::shared_ptr<const Graph>& graph, const Origins& origins, const ProgramOptions& options);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const Observer& observer = {});

  /// A report with what is known before any run.
  const RunReport& setup() const { return setup_; }

 private:
  ThreadPool pool_;
  Devices devices_;
  KernelSet kernels_;
  ExecutionContext context_;
  std::optional<Executor> executor_;
  RunReport setup_;
};

}  // namespace spanlight
