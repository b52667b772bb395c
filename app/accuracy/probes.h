// The places in a compiled model at which accuracy is measured, and what is found there.
#pragma once

#include <optional>
#include <vector>

#include "app/accuracy/noise.h"
#include "app/accuracy/plain_values.h"
#include "app/accuracy/reference_program.h"
#include "core/protocol/accuracy.h"

namespace spanlight {

inline constexpr double kLargestFloat16 = 65504;

/// Over all samples.
struct Readings {
  /// Without a mask's numbers.
  Interval range;
  int64_t infinite = 0;
  int64_t nans = 0;
  /// The first sample in which it overflows.
  std::optional<int64_t> overflow_sample;
  Noise accumulated;
  Noise own;
  std::optional<Distribution> distribution;
};

/// A result of a kernel, or a float16 value within one, of which only the reference can tell the range.
struct Probe {
  /// The final graph, or a region of it.
  const Graph* owner = nullptr;
  const Group* kernel = nullptr;
  Value value;
  bool is_inner = false;
  /// The view of the result that equals a source value, where the result itself equals none.
  std::optional<TensorType> view;
  std::optional<CodeGrid> grid;
  /// Whether PyTorch has the value too. What lies within one of its ops may be infinite on purpose.
  bool is_in_source = false;
  /// In the plain graph. Only the first result that holds a value has it.
  std::optional<Value> root;
  std::optional<HeldValue> reference;
  /// The probes with a reference, and the model's inputs, that it is computed from most directly. Only a few.
  std::vector<size_t> operands;
  std::vector<size_t> operand_inputs;
  Readings readings;

  const Node& node() const { return owner->producer(value); }
  const TensorType& type() const { return owner->type(value); }
  /// Whether it is a layer of the report.
  bool is_compared() const { return !is_inner && readings.distribution; }
  /// Whether the reference's value, for all that is known of masks, would not fit its dtype.
  bool exceeds_float16() const;
};

/// In the order they run. They point into `final_graph`.
std::vector<Probe> place_probes(const Graph& final_graph, const PlainValues& plain_values);

/// Once it is known which are compared.
void find_operands(const Graph& final_graph, std::vector<Probe>& probes);

}  // namespace spanlight
