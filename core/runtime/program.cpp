#include "core/runtime/program.h"

#include <map>

#include "core/ir/state.h"
#include "core/runtime/huge_pages.h"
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

Tensor stored_value(const Node& leaf) {
  if (leaf.weight) return leaf.weight->load();
  const Attribute& value = *leaf.uniform_value();
  Tensor tensor = Tensor::allocate(leaf.type());
  if (value.get_if<double>()) {
    tensor.set_number(0, value.number());
  } else {
    tensor.set_integer(0, value.integer());
  }
  return tensor;
}

/// Adds the literals, and the weights that are used as they are.
void add_stored_constants(const Graph& graph, Constants& constants) {
  for (const Node* node : graph.all_nodes()) {
    if (node->is("constant") && !is_computed_constant(*node))
      constants.emplace(node->id, stored_value(*node));
  }
}

}  // namespace

Program::Program(Artifact artifact, const Origins& origins, const ProgramOptions& options)
    : artifact_(std::move(artifact)),
      pool_(options.threads),
      devices_(options.devices),
      context_{origins, artifact_, kernels_, pool_, devices_, {}} {
  open_devices(graph(), origins, devices_);
  context_.foreign = [this, provider = options.foreign]() -> ForeignRuntime& {
    ForeignRuntime& runtime = provider();
    runtime.set_threads(pool_.size());
    return runtime;
  };
  const ProgressSink progress =
      options.progress ? options.progress : [](const std::string&, int64_t, int64_t) {};

  const Stopwatch compiling;
  executor_.emplace(artifact_.graph, context_);
  load_kernels(progress);
  setup_.compile_ms = compiling.milliseconds();

  const Stopwatch preparing;
  progress("Packing weights", 0, 0);
  compute_constants();
  Constants constants = artifact_.constants.known;
  add_stored_constants(graph(), constants);
  executor_->bind(constants);
  setup_.prepare_ms = preparing.milliseconds();
  setup_.threads = pool_.size();
  setup_.arena_bytes = executor_->arena_bytes();
}

void Program::load_kernels(const ProgressSink& progress) {
  std::vector<KernelArtifact>& all = artifact_.kernels;
  const auto report = [&](size_t done) {
    progress("Compiling kernels", static_cast<int64_t>(done), std::ssize(all));
  };
  std::map<Device*, std::vector<size_t>> numbers_by_device;
  for (size_t number = 0; number < all.size(); ++number)
    numbers_by_device[&devices_.get(all[number].device, all[number].backend)].push_back(number);

  report(0);
  kernels_.resize(all.size());
  size_t done_before = 0;
  for (const auto& [device, numbers] : numbers_by_device) {
    Target target = device->target();
    target.threads = pool_.size();
    std::vector<KernelArtifact> own;
    for (const size_t number : numbers) own.emplace_back(std::move(all[number])).target = target;
    const auto loaded = device->load(own, pool_, [&](size_t done) { report(done_before + done); });
    for (size_t index = 0; index < numbers.size(); ++index) {
      all[numbers[index]] = std::move(own[index]);
      kernels_[numbers[index]] = loaded.at(index);
    }
    done_before += numbers.size();
  }
}

void Program::compute_constants() {
  ConstantPlan& plan = artifact_.constants;
  if (!plan.graph) return;
  Constants stored;
  add_stored_constants(*plan.graph, stored);
  Executor executor(plan.graph, context_);
  executor.bind(stored);
  std::vector<Tensor> values = executor.run({}, {});
  std::vector<Tensor*> for_cpu;
  for (size_t index = 0; index < values.size(); ++index) {
    values[index].type = plan.computed[index]->type();
    Tensor& known = plan.known.emplace(plan.computed[index]->id, std::move(values[index])).first->second;
    if (devices_.queue(plan.computed[index]->device) == nullptr) for_cpu.push_back(&known);
  }
  share_huge_pages(for_cpu);
}

std::vector<Tensor> Program::run(const std::vector<Tensor>& inputs, const Observer& observer,
                                 Watching watching) {
  restore_state();
  context_.watching = watching;
  try {
    return executor_->run(inputs, observer);
  } catch (const KernelFault&) {
    // Equal layers share a kernel, so the run is repeated step by step to name the right one.
    restore_state();
    context_.watching = Watching::Results;
    return executor_->run(inputs, [](auto&&...) {});
  }
}

void Program::restore_state() {
  is_stepping_ = false;
  context_.state.set_keeps_stores(false);
  context_.state.restore();
}

std::vector<Tensor> Program::step(const std::vector<Tensor>& inputs) {
  if (!is_stepping_) {
    for (const Node* node : graph().all_nodes()) {
      if (!node->is("constant") || !is_state(*node) || node->type().elements() == 0) continue;
      const std::string& name = node->attributes["name"].text();
      require(context_.state.contains(name), "The buffer ", name,
              " cannot be kept from one step to the next.");
    }
    restore_state();
    context_.state.set_keeps_stores(true);
    is_stepping_ = true;
  }
  std::vector<Tensor> outputs = executor_->run(inputs, {});
  context_.state.finish_run();
  return outputs;
}

Tensor Program::on_host(const PlanStep& step, const Tensor& result) {
  DeviceQueue* queue = devices_.queue(step.node->device);
  return queue ? downloaded(result, *queue) : result;
}

}  // namespace spanlight
