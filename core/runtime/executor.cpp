#include "core/runtime/executor.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/ir/state.h"
#include "core/runtime/device_queue.h"
#include "core/runtime/in_place.h"
#include "core/runtime/thread_pool.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

using Kind = PlanStep::Kind;

bool fits(const TensorType& actual, const TensorType& declared) {
  if (actual.dtype != declared.dtype) return false;
  // Some of PyTorch's ops record `[]` and give `[1]`, or the other way round.
  if (declared.is_static() && declared.elements() == 1) return actual.elements() == 1;
  return std::equal(actual.shape.begin(), actual.shape.end(), declared.shape.begin(), declared.shape.end(),
                    [](int64_t length, int64_t wanted) { return wanted == kUnknownDim || length == wanted; });
}

std::shared_ptr<std::byte> allocate(DeviceQueue* queue, int64_t bytes) {
  return queue ? queue->allocate(std::max<int64_t>(bytes, 1))
               : Tensor::allocate({DType::UInt8, {bytes}, {}}).data;
}

Tensor uploaded(const Tensor& on_host, DeviceQueue& queue) {
  Tensor tensor{on_host.type, allocate(&queue, on_host.type.bytes()), {}};
  if (tensor.type.bytes() > 0) queue.upload(on_host.data.get(), tensor.data.get(), tensor.type.bytes());
  return tensor;
}

bool holds(const Tensor& condition, DeviceQueue* queue) {
  require(condition.type.elements() == 1, "A condition has ", condition.type.elements(),
          " elements, not one");
  return (queue ? downloaded(condition, *queue) : condition).number(0) != 0;
}

/// Whether a kernel looks anything up by indices that depend on more than constants.
bool has_changing_indices(const Graph& graph, const Group& kernel) {
  std::unordered_set<NodeId> unchanging;
  const auto is_unchanging = [&](Value value) {
    return unchanging.contains(value.node) || graph.producer(value).is("constant");
  };
  for (const NodeId id : kernel.nodes) {
    const Node& node = graph[id];
    if (std::ranges::all_of(node.inputs, is_unchanging)) unchanging.insert(id);
    if (!node.is("gather") && !node.is("scatter")) continue;
    // Which of them attention reads depends on its mask.
    if (kernel.plan.kind == KernelKind::Attention) return true;
    if (!std::ranges::all_of(std::span(node.inputs).subspan(node.is("gather") ? 1 : 2), is_unchanging))
      return true;
  }
  return false;
}

}  // namespace

Tensor downloaded(const Tensor& tensor, DeviceQueue& queue) {
  Tensor on_host = Tensor::allocate(tensor.type);
  if (tensor.type.bytes() > 0) queue.download(tensor.data.get(), on_host.data.get(), tensor.type.bytes());
  return on_host;
}

Executor::Executor(std::shared_ptr<const Graph> graph, ExecutionContext& context)
    : graph_(std::move(graph)), context_(&context), plan_(std::make_unique<Plan>(make_plan(*graph_))) {
  for (const NodePtr& node : graph_->nodes()) {
    first_slot_.push_back(values_.size());
    for (const Result& result : node->results) values_.push_back({.type = result.type});
  }
  for (const PlanStep& planned : plan_->steps) steps_.push_back(prepare(planned));
  for (const ArenaBuffer& buffer : plan_->buffers) steps_[buffer.first_step].is_in_arena = true;
  find_series();
}

void Executor::find_series() {
  Step* first = nullptr;
  for (Step& step : steps_) {
    const bool is_queued = step.planned->kind == Kind::Kernel && step.queue;
    const bool continues =
        first && (step.planned->kind == Kind::View || (is_queued && step.queue == first->queue));
    if (!continues) first = is_queued ? &step : nullptr;
    if (first == &step) step.series = std::make_unique<KernelSeries>(*step.queue, context_->pool);
    if (first) ++first->steps_in_series;
  }
}

Executor::Step Executor::prepare(const PlanStep& planned) {
  const Node& node = *planned.node;
  Step step{.planned = &planned, .result = slot(node.value())};
  for (const Value operand : planned.operands) step.operands.push_back(slot(operand));
  for (const auto& region : node.regions) step.regions.emplace_back(region, *context_);
  step.queue = context_->devices.queue(node.device);
  if (planned.kind == Kind::Copy)
    step.source_queue = context_->devices.queue(graph_->producer(node.inputs[0]).device);
  step.is_outsourced = step.queue || node.backend != kNative;
  if (planned.kind == Kind::Kernel && node.type().elements() > 0) {
    step.kernel = context_->artifact.kernel_numbers.at(planned.group);
    if (step.queue) step.has_changing_indices = has_changing_indices(*graph_, *planned.group);
  } else if (planned.kind == Kind::Foreign) {
    try {
      step.foreign = context_->foreign().prepare(node.attributes);
    } catch (const Error& error) {
      blame(node.home(), error.what());
    }
  }
  return step;
}

void Executor::bind(const Constants& constants) {
  std::unordered_map<NodeId, std::string> state_names;
  for (const NodePtr& node : graph_->nodes()) {
    if (node->is(kStateOp) && node->type().elements() > 0)
      state_names.emplace(node->inputs[0].node, node->attributes["name"].text());
  }
  for (const NodePtr& node : graph_->nodes()) {
    if (!node->is("constant")) continue;
    Tensor& value = values_[slot(node->value())] = constants.at(node->id);
    DeviceQueue* queue = context_->devices.queue(node->device);
    if (const auto name = state_names.find(node->id); name != state_names.end()) {
      value = context_->state.add(name->second, value, queue);
    } else if (queue) {
      value = uploaded(value, *queue);
    }
  }
  std::vector<std::shared_ptr<std::byte>> blocks;
  for (const ArenaBlock& block : plan_->blocks)
    blocks.push_back(allocate(context_->devices.queue(block.device), block.bytes));
  for (const ArenaBuffer& buffer : plan_->buffers) {
    values_[slot(buffer.value)].data = {blocks[buffer.block], blocks[buffer.block].get() + buffer.offset};
  }
  for (Step& step : steps_) {
    for (Executor& region : step.regions) region.bind(constants);
  }
}

int64_t Executor::arena_bytes() const {
  int64_t bytes = plan_->arena_bytes;
  for (const Step& step : steps_) {
    for (const Executor& region : step.regions) bytes += region.arena_bytes();
  }
  return bytes;
}

std::vector<Tensor> Executor::run(const std::vector<Tensor>& inputs, const Observer& observer) {
  require(inputs.size() == graph_->inputs().size(), "The graph takes ", graph_->inputs().size(),
          " inputs, not ", inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Node& input = (*graph_)[graph_->inputs()[index]];
    if (!fits(inputs[index].type, input.type()))
      blame(input.home(), cat("expected ", input.type(), ", but got ", inputs[index].type));
    values_[slot(input.value())] = inputs[index];
  }
  const bool joins_series = !observer || context_->watching == Watching::Times;
  for (size_t index = 0; index < steps_.size(); ++index) {
    Step& step = steps_[index];
    if (step.series && joins_series) {
      run_series(std::span(steps_).subspan(index, step.steps_in_series), observer);
      index += step.steps_in_series - 1;
    } else if (observer && (step.planned->group || step.planned->kind == Kind::Copy)) {
      run_observed(step, observer);
    } else {
      run_step(step, observer);
    }
  }
  std::vector<Tensor> outputs;
  for (const Value output : graph_->outputs()) {
    const Tensor& value = values_[slot(output)];
    // Only a region's output can be on a device, and control flow copies that itself.
    const bool is_hosts_state = context_->state.holds(value) && graph_->producer(output).device.is_host();
    outputs.push_back(is_hosts_state ? value.clone() : value);
  }
  release_results();
  return outputs;
}

void Executor::run_series(std::span<Step> steps, const Observer& observer) {
  context_->pool.rest();
  std::vector<KernelSeries::Call> calls;
  for (Step& step : steps) {
    if (step.planned->kind == Kind::View) {
      run_step(step, {});
      continue;
    }
    KernelSeries::Call& call =
        calls.emplace_back(step.kernel ? context_->kernels[*step.kernel].get() : nullptr);
    call.has_changing_indices = step.has_changing_indices;
    for (const size_t operand : step.operands) call.buffers.push_back(values_[operand].data.get());
    call.buffers.push_back(result_of(step).data.get());
  }
  const std::vector<double> times = steps.front().series->run(std::move(calls), static_cast<bool>(observer));
  auto time = times.begin();
  for (const Step& step : steps) {
    if (observer && step.planned->kind == Kind::Kernel) observer(*graph_, *step.planned, {}, *time++);
  }
}

void Executor::run_step(Step& step, const Observer& observer) {
  // Our threads would spin on the cores that another library's threads need.
  if (step.is_outsourced) context_->pool.rest();
  switch (step.planned->kind) {
    case Kind::Kernel:
      return run_kernel(step);
    case Kind::Foreign:
      return run_foreign(step);
    case Kind::Control:
      return run_control(step, observer);
    case Kind::Copy:
      return run_copy(step);
    case Kind::View:
      values_[step.result].data = values_[step.operands[0]].data;
  }
}

void Executor::run_observed(Step& step, const Observer& observer) {
  // A copy between two devices is two transfers through the host, so only the host's clock sees it whole.
  DeviceQueue* clock = step.queue ? step.queue : step.source_queue;
  double milliseconds = 0;
  if (clock && !(step.queue && step.source_queue)) {
    milliseconds = clock->timed([&] { run_step(step, observer); });
  } else {
    const Stopwatch stopwatch;
    run_step(step, observer);
    milliseconds = stopwatch.milliseconds();
  }
  observer(*graph_, *step.planned,
           std::span(values_).subspan(step.result, step.planned->node->results.size()), milliseconds);
}

/// An output gets new memory where the caller still holds that of the last run.
Tensor& Executor::result_of(const Step& step) {
  Tensor& result = values_[step.result];
  if (const std::optional<Value> shared = shared_operand(*step.planned)) {
    result.data = values_[slot(*shared)].data;
    context_->state.note_write(result);
    return result;
  }
  if (step.is_in_arena || result.data.use_count() == 1) return result;
  const bool is_download = step.source_queue && !step.queue;
  result.data = is_download ? step.source_queue->allocate_on_host(result.type.bytes()) : nullptr;
  if (!result.data) result.data = allocate(step.queue, result.type.bytes());
  return result;
}

void Executor::run_copy(const Step& step) {
  std::byte* source = values_[step.operands[0]].data.get();
  const Tensor& result = result_of(step);
  const int64_t bytes = result.type.bytes();
  if (bytes == 0) return;
  if (!step.queue) return step.source_queue->download(source, result.data.get(), bytes);
  const auto staging = step.source_queue ? allocate(nullptr, bytes) : nullptr;
  if (staging) step.source_queue->download(source, staging.get(), bytes);
  step.queue->upload(staging ? staging.get() : source, result.data.get(), bytes);
}

void Executor::run_kernel(const Step& step) {
  const Tensor& result = result_of(step);
  if (!step.kernel) return;
  pointers_.clear();
  for (const size_t operand : step.operands) pointers_.push_back(values_[operand].data.get());
  pointers_.push_back(result.data.get());
  try {
    context_->kernels[*step.kernel]->run(pointers_, context_->pool);
    context_->kernels[*step.kernel]->raise_fault();
  } catch (const KernelFault& fault) {
    // Equal kernels of other layers share the code, so the layer comes from this step's own source.
    blame(kernel_source(*graph_, *step.planned).body.nodes().at(fault.position())->home(), fault.what());
  }
}

void Executor::run_foreign(const Step& step) {
  std::vector<Tensor> results;
  try {
    results = step.foreign(operands_of(step));
  } catch (const Error& error) {
    blame(step.planned->node->home(), error.what());
  }
  store(step, std::move(results));
}

void Executor::run_control(Step& step, const Observer& observer) {
  std::vector<Tensor> operands = operands_of(step);
  std::vector<Tensor> results;
  const Node& node = *step.planned->node;
  if (node.is("assert")) {
    if (operands[0].type.elements() != 1)
      blame(node.home(), cat("an assertion takes one element, not ", operands[0].type));
    if (!holds(operands[0], step.queue)) blame(node.home(), node.attributes["message"].text());
  } else if (node.is(kStoreStateOp)) {
    context_->state.store(node.attributes["name"].text(), operands[0], step.queue);
  } else if (node.is("if")) {
    results = step.regions[holds(operands[0], step.queue) ? 0 : 1].run({operands.begin() + 1, operands.end()},
                                                                       observer);
  } else {
    while (holds(step.regions[0].run(operands, observer)[0], step.queue)) {
      std::vector<Tensor> carried = step.regions[1].run(operands, observer);
      std::move(carried.begin(), carried.end(), operands.begin());
    }
    results.assign(operands.begin(), operands.begin() + std::ssize(node.results));
  }
  // A region may hand on an operand, whose place in the arena is about to be reused.
  for (Tensor& result : results) {
    const auto is_same = [&](size_t operand) { return values_[operand].data == result.data; };
    if (result.data && std::any_of(step.operands.begin(), step.operands.end(), is_same))
      result = step.queue ? uploaded(downloaded(result, *step.queue), *step.queue) : result.clone();
  }
  store(step, std::move(results));
}

std::vector<Tensor> Executor::operands_of(const Step& step) const {
  std::vector<Tensor> operands;
  operands.reserve(step.operands.size());
  for (const size_t operand : step.operands) {
    // Any layout left here differs from row-major only in axes of length 1.
    operands.emplace_back(values_[operand]).type.layout = {};
  }
  return operands;
}

void Executor::store(const Step& step, std::vector<Tensor> results) {
  const Node& node = *step.planned->node;
  if (results.size() != node.results.size())
    blame(node.home(), cat("it gave ", results.size(), " results, not ", node.results.size()));
  for (size_t index = 0; index < results.size(); ++index) {
    const TensorType& declared = node.results[index].type;
    if (!fits(results[index].type, declared))
      blame(node.home(), cat("it gave ", results[index].type, ", not ", declared));
    values_[step.result + index] = std::move(results[index]);
  }
}

/// Leaves each kernel the only holder of its own result, so that it can tell when the caller has let go.
void Executor::release_results() {
  const auto release = [&](const Node& node) {
    for (uint32_t index = 0; index < node.results.size(); ++index) {
      Tensor& value = values_[slot(node.value(index))];
      value.data.reset();
      value.foreign.reset();
    }
  };
  for (const NodeId input : graph_->inputs()) release((*graph_)[input]);
  for (const PlanStep& planned : plan_->steps) {
    if (!has_own_result(planned)) release(*planned.node);
  }
}

void Executor::blame(SpanId span, const std::string& cause) const {
  const std::string& layer = context_->origins.scope_path(span);
  const std::string& source = context_->origins[span].source;
  fail("In ", layer.empty() ? source : cat(layer, " (", source, ')'), ": ", cause);
}

}  // namespace spanlight
