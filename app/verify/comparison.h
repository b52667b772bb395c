// Measures how far one tensor lies from LibTorch's, and says how far it may.
#pragma once

#include "app/reference/reference.h"
#include "core/protocol/reports.h"

namespace spanlight {

/// From the finest to the coarsest.
enum class Rounding : uint8_t { None, Float64, Float32, Float16, BFloat16 };

Rounding rounding_of(DType dtype);

struct Allowance {
  double tolerance = 0;
  /// Where LibTorch's own result lies far from its result in float64, the tolerance grows, up to this.
  double most_tolerance = 0;
  /// Whether it grows further where most of LibTorch's result is nothing but rounding.
  bool allows_noise = false;
  /// A difference up to this counts as none.
  double slack = 0;
  /// The same for each element, where ties may move it; see Evaluation.
  std::optional<Tensor> leeway;

  /// For one kernel on the same operands as LibTorch's. `summed_size` is the typical size of operands that it
  /// only adds up, since they may cancel.
  static Allowance for_kernel(Rounding rounding, double summed_size = 0);
  /// For the whole model on the same inputs, over which rounding builds up.
  static Allowance for_model(Rounding rounding, double summed_size = 0);
  /// For a kernel at the end of a recurrence, whose steps PyTorch does not show.
  static Allowance for_recurrence(Rounding rounding);
};

/// Gives the type, verdict, figures and detail; both tensors are row-major.
///
/// An element's error is its difference over the sum of its own size and the tensor's typical size, both as
/// LibTorch has them. Given the result in float64 too, the difference is only what the element lies further
/// from that than LibTorch's own does. Integers must equal one of the two.
Comparison compare(const Tensor& ours, const ReferenceValue& reference, const Allowance& allowance);

/// The root mean square of the differences between two row-major tensors, over that of `theirs`. Elements
/// that are not finite, and those of a mask, are left out. Absent where the shapes differ, or nothing is
/// left.
std::optional<double> relative_distance(const Tensor& ours, const Tensor& theirs);

/// `figures` under the name, nodes, spans and place of `identity`.
Comparison with_identity(Comparison figures, const Comparison& identity);

/// The root mean square of a tensor's finite elements, without the huge negative ones of a mask.
double typical_size(const Tensor& tensor);

}  // namespace spanlight
