#include "app/accuracy/meter.h"

#include <algorithm>

#include "app/accuracy/distribution.h"
#include "app/tensors/tensor_values.h"
#include "core/ops/precisions.h"

namespace spanlight {
namespace {

/// Of a loop, later turns are scanned for infinities, but not compared.
constexpr size_t kMostTurns = 256;
/// A sample replaces a distribution's only where it is so much larger, which soon becomes rare.
constexpr double kRecordMargin = 1.25;

/// Integers are scanned for a mask's numbers alone, and a packed operand has been scanned before it was
/// packed.
bool is_scanned(const Probe& probe, const Tensor& result) {
  const DType dtype = result.type.dtype;
  return result.data && is_native(dtype) && result.type.layout.panel == 0 &&
         (is_float(dtype) || dtype == DType::Int64 || probe.grid);
}

void note_overflow(Readings& readings, int64_t sample) {
  if (!readings.overflow_sample) readings.overflow_sample = sample;
}

}  // namespace

Meter::Meter(Program& model, Program& reference, std::vector<Probe>& probes,
             std::function<Tensor(const Node&)> constant_value)
    : model_(model),
      reference_(reference),
      probes_(probes),
      constant_value_(std::move(constant_value)),
      masks_([this](const Node& node) { return source_value(node); }),
      kept_(probes.size()),
      input_distributions_(model.graph().inputs().size()) {
  for (size_t index = 0; index < probes.size(); ++index) {
    if (!probes[index].is_inner) by_result_.emplace(probes[index].value, index);
    if (probes[index].reference) by_reference_[probes[index].reference->value].push_back(index);
  }
}

std::optional<Tensor> Meter::source_value(const Node& node) const {
  if (node.is("constant")) return row_major(constant_value_(node));
  const std::vector<NodeId>& inputs = model_.graph().inputs();
  const auto input = std::ranges::find(inputs, node.id);
  return input == inputs.end() ? std::nullopt : std::optional(inputs_.at(input - inputs.begin()));
}

Meter::Outputs Meter::measure(const std::vector<Tensor>& inputs,
                              const std::vector<Tensor>& reference_inputs) {
  ++sample_;
  inputs_ = inputs;
  note_inputs();
  for (Kept& kept : kept_) {
    kept.given = 0;
    kept.accumulated = {};
  }
  Outputs outputs;
  outputs.model =
      model_.run(inputs, [this](const Graph&, const PlanStep& step, std::span<const Tensor> results, double) {
        for (uint32_t index = 0; step.group != nullptr && index < results.size(); ++index)
          take_result(by_result_.at(step.node->value(index)), model_.on_host(step, results[index]));
      });
  // Its threads would spin on the cores that the reference's need.
  model_.pool().rest();
  outputs.reference = run_reference(reference_inputs, Pass::Accumulated);
  if (std::ranges::any_of(kept_, [](const Kept& kept) { return kept.accumulated.error() > 0; })) {
    run_reference(reference_inputs, Pass::Own);
  } else {
    for (size_t index = 0; index < kept_.size(); ++index)
      probes_[index].readings.own.add(kept_[index].accumulated);
  }
  reference_.pool().rest();
  return outputs;
}

void Meter::note_inputs() {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const Numbers numbers{inputs_[index]};
    if (!is_native(numbers.tensor.type.dtype) || !is_float(numbers.tensor.type.dtype)) continue;
    const Interval range = measure_extent(numbers, &model_.pool()).above_masks;
    Distribution& known = input_distributions_[index];
    if (range.max_abs() <= kRecordMargin * std::max(-known.low, known.high)) continue;
    known = measure_distribution(numbers, numbers, range);
    known.sample = sample_;
  }
}

void Meter::take_result(size_t index, const Tensor& result) {
  Probe& probe = probes_[index];
  const Extent extent =
      is_scanned(probe, result) ? measure_extent({result, probe.grid}, &model_.pool()) : Extent{};
  const Masking masking = masks_.observe(*probe.owner, *probe.kernel, probe.value, extent.counts);
  const Interval& range = masking.low ? extent.above_masks : extent.finite;
  Readings& readings = probe.readings;
  readings.range.add(range);
  readings.infinite += extent.counts.infinities(masking);
  readings.nans += extent.counts.nans;
  if (readings.infinite > 0 && (probe.is_in_source || result.type.dtype == DType::Float16))
    note_overflow(readings, sample_);
  if (probe.reference && result.data) keep(index, result, range, masking);
}

void Meter::keep(size_t index, const Tensor& result, const Interval& range, Masking masking) {
  const Probe& probe = probes_[index];
  Kept& kept = kept_[index];
  if (kept.given == kMostTurns) return;
  if (kept.given == kept.turns.size()) kept.turns.emplace_back();
  Turn& turn = kept.turns[kept.given++];
  const TensorType type = probe.view.value_or(result.type);
  if (!turn.tensor.data || turn.tensor.type.bytes() != type.bytes()) turn.tensor = Tensor::allocate(type);
  turn.tensor.type = type;
  std::copy_n(result.data.get(), type.bytes(), turn.tensor.data.get());
  turn.range = range;
  turn.mask_level = masking.low ? kMaskLevel : kCertainMaskLevel;
}

std::vector<Tensor> Meter::run_reference(const std::vector<Tensor>& inputs, Pass pass) {
  for (Kept& kept : kept_) kept.compared = 0;
  return reference_.run(inputs,
                        [&](const Graph&, const PlanStep& step, std::span<const Tensor> results, double) {
                          for (uint32_t result = 0; result < results.size(); ++result) {
                            const auto watchers = by_reference_.find(step.node->value(result));
                            if (watchers == by_reference_.end() || !results[result].data) continue;
                            for (const size_t index : watchers->second) {
                              Probe& probe = probes_[index];
                              const Numbers numbers{results[result], probe.reference->grid};
                              if (!probe.is_inner) compare(index, numbers, pass);
                              if (probe.is_inner && pass == Pass::Accumulated) take_inner(probe, numbers);
                            }
                          }
                        });
}

void Meter::take_inner(Probe& probe, const Numbers& reference) {
  probe.readings.accumulated.reference.add(measure_extent(reference, &reference_.pool()).finite);
  if (probe.exceeds_float16()) note_overflow(probe.readings, sample_);
}

void Meter::compare(size_t index, const Numbers& reference, Pass pass) {
  Probe& probe = probes_[index];
  Kept& kept = kept_[index];
  if (kept.compared == kept.given) return;
  Turn& turn = kept.turns[kept.compared++];
  const TensorType& type = reference.tensor.type;
  if (type.elements() == 0 || turn.tensor.type.elements() != type.elements()) return;
  turn.tensor = arranged_as(turn.tensor, type);
  const Numbers ours{turn.tensor, probe.grid};
  const Noise noise = measure_noise(ours, reference, turn.mask_level, &reference_.pool(), pass == Pass::Own);
  if (pass == Pass::Own) return probe.readings.own.add(noise);
  kept.accumulated.add(noise);
  probe.readings.accumulated.add(noise);
  // Two infinities that meet within a kernel leave only a NaN.
  if (noise.lost > 0 && precision_of(*probe.owner, *probe.kernel) == to_string(Precision::Float16))
    note_overflow(probe.readings, sample_);
  note_distribution(index, ours, reference, turn.range, noise);
}

void Meter::note_distribution(size_t index, const Numbers& ours, const Numbers& reference,
                              const Interval& range, const Noise& noise) {
  Interval both = range;
  both.add(noise.reference);
  std::optional<Distribution>& known = probes_[index].readings.distribution;
  std::pair<bool, double>& record = kept_[index].record;
  if (known && std::pair(noise.lost > 0, both.max_abs() / kRecordMargin) <= record) return;
  record = {noise.lost > 0, both.max_abs()};
  known = measure_distribution(ours, reference, both);
  known->sample = sample_;
}

}  // namespace spanlight
