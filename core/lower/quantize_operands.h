// How a rule's precision puts floats on a grid.
#pragma once

#include "core/lower/lowering.h"
#include "core/lower/quantized_products.h"

namespace spanlight {

/// Int8 from -127 to 127, with a scale for each column or filter. `weight` is the product's right operand.
Quantized quantize_by_column(Builder& build, const Node& product, Value weight);

/// The rows of a matrix that share a scale in 4 bits; 0 where no such number divides `depth`.
int64_t four_bit_group(int64_t depth);
/// Int8 from -8 to 7, with a bfloat16 scale for each such group of each column.
Quantized quantize_in_groups(Builder& build, Value matrix);

/// Uint8 around 128, with a scale for each row that is found at run time.
Quantized quantize_by_row(Builder& build, Value x);
/// The same with a zero point for each row too, for values that are never below `least`, which is at most 0.
/// For rows that reach much further above zero, it halves the steps.
Quantized quantize_skewed_rows(Builder& build, Value x, double least);

/// The 256 steps of uint8 over a calibrated range. One of them is exactly 0.
struct Grid {
  double scale = 1;
  int64_t zero_point = 0;

  static Grid over(ValueRange range);
  /// `codes` with this grid's literals.
  Quantized of(Builder& build, Value codes) const;
  Value quantize(Builder& build, Value x) const;
  Value dequantize(Builder& build, Value codes) const;

  friend auto operator<=>(const Grid&, const Grid&) = default;
};

}  // namespace spanlight
