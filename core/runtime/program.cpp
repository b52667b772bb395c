#include "core/runtime/program.h"

#include "core/runtime/constants.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

/// Opens every device before any work is done, and names a layer that needs one that is missing.
void open_devices(const Graph& graph, const Origins& origins, Devices& devices) {
  for (const Node* node : graph.all_nodes()) {
    try {
      if (!node->is("constant")) devices.queue(node->device);
    } catch (const Error& error) {
      fail(origins.name(node->home()), " is placed on ", node->device, ", which cannot be used. ",
           error.what());
    }
  }
}

}  // namespace

Program::Program(const std::shared_ptr<const Graph>& graph, const Origins& origins,
                 const ProgramOptions& options)
    : pool_(options.threads), devices_(options.devices), context_{origins, kernels_, pool_, devices_, {}} {
  open_devices(*graph, origins, devices_);
  context_.foreign = [this, provider = options.foreign]() -> ForeignRuntime& {
    ForeignRuntime& runtime = provider();
    runtime.set_threads(pool_.size());
    return runtime;
  };
  const auto report = [&](const char* activity, size_t done, size_t total) {
    if (options.progress) options.progress(activity, static_cast<int64_t>(done), static_cast<int64_t>(total));
  };

  const Stopwatch compiling;
  ConstantEvaluator constants(*graph, devices_.get(VirtualDevice::host(), Backend::Native).target(),
                              context_);
  executor_.emplace(graph, context_);
  report("Compiling kernels", 0, kernels_.size());
  kernels_.compile(pool_, [&](size_t done) { report("Compiling kernels", done, kernels_.size()); });
  setup_.compile_ms = compiling.milliseconds();

  const Stopwatch preparing;
  report("Packing weights", 0, 0);
  executor_->bind(std::move(constants).evaluate());
  setup_.prepare_ms = preparing.milliseconds();
  setup_.threads = pool_.size();
  setup_.arena_bytes = executor_->arena_bytes();
}

std::vector<Tensor> Program::run(const std::vector<Tensor>& inputs, const Observer& observer) {
  return executor_->run(inputs, observer);
}

}  // namespace spanlight
