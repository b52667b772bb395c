#include "app/verify/operands.h"

#include <algorithm>

#include "app/tensors/tensor_values.h"

namespace spanlight {

OperandTracker::OperandTracker(const Graph& graph, const std::vector<Tensor>& inputs,
                               std::function<Tensor(const Node&)> constant_value)
    : constant_value_(std::move(constant_value)) {
  enter(graph, inputs);
  go_to_next_kernel();
}

std::vector<Tensor> OperandTracker::operands() const {
  std::vector<Tensor> operands = read(frames_.back().step().operands);
  for (Tensor& operand : operands) operand = row_major(operand);
  return operands;
}

void OperandTracker::pass(std::vector<Tensor> results) {
  finish_step(std::move(results));
  go_to_next_kernel();
}

std::vector<Tensor> OperandTracker::read(const std::vector<Value>& values) const {
  const Frame& frame = frames_.back();
  std::vector<Tensor> tensors;
  for (const Value value : values) {
    const Node& producer = frame.graph->producer(value);
    Tensor& tensor =
        tensors.emplace_back(producer.is("constant") ? constant_value_(producer) : frame.values.at(value));
    if (frame.graph->type(value).is_static()) tensor.type = frame.graph->type(value);
  }
  return tensors;
}

void OperandTracker::enter(const Graph& graph, std::span<const Tensor> inputs) {
  const auto [entry, is_new] = schedules_.try_emplace(&graph);
  Schedule& schedule = entry->second;
  if (is_new) {
    schedule.plan = make_plan(graph);
    for (size_t index = 0; index < schedule.plan.steps.size(); ++index) {
      for (const Value operand : schedule.plan.steps[index].operands) schedule.last_reads[operand] = index;
    }
    for (const Value output : graph.outputs()) schedule.last_reads.erase(output);
  }
  Frame frame{&graph, &schedule};
  for (size_t index = 0; index < inputs.size(); ++index)
    frame.values[{graph.inputs()[index]}] = inputs[index];
  frames_.push_back(std::move(frame));
}

void OperandTracker::leave_region() {
  const Graph* region = frames_.back().graph;
  std::vector<Tensor> outputs = read(region->outputs());
  frames_.pop_back();
  const Node& control = *frames_.back().step().node;
  if (control.is("if")) return finish_step(std::move(outputs));
  std::vector<Tensor>& operands = frames_.back().loop_operands;
  const Graph& condition = *control.regions[0];
  if (region != &condition) {
    std::ranges::move(outputs, operands.begin());
    enter(condition, operands);
  } else if (outputs[0].number(0) != 0) {
    enter(*control.regions[1], operands);
  } else {
    operands.resize(control.results.size());
    finish_step(std::move(operands));
  }
}

void OperandTracker::finish_step(std::vector<Tensor> results) {
  Frame& frame = frames_.back();
  const PlanStep& step = frame.step();
  for (uint32_t index = 0; index < results.size(); ++index)
    frame.values[step.node->value(index)] = std::move(results[index]);
  for (const Value operand : step.operands) {
    const auto last = frame.schedule->last_reads.find(operand);
    if (last != frame.schedule->last_reads.end() && last->second == frame.next) frame.values.erase(operand);
  }
  ++frame.next;
}

void OperandTracker::go_to_next_kernel() {
  while (true) {
    Frame& frame = frames_.back();
    if (frame.next == frame.schedule->plan.steps.size()) {
      if (frames_.size() == 1) return;
      leave_region();
      continue;
    }
    const PlanStep& step = frame.step();
    if (step.group) return;
    std::vector<Tensor> operands = read(step.operands);
    if (step.node->is("if")) {
      enter(*step.node->regions[operands[0].number(0) != 0 ? 0 : 1], std::span(operands).subspan(1));
    } else if (step.node->is("while")) {
      frame.loop_operands = operands;
      enter(*step.node->regions[0], operands);
    } else {
      // A view or a copy has its operand's elements, and an assertion has no result.
      operands.resize(step.node->results.size());
      finish_step(std::move(operands));
    }
  }
}

}  // namespace spanlight
