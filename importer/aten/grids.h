// What the converters of every kind of quantization share: the IR's two ops, and PyTorch's type promotion.
#pragma once

#include <optional>

#include "importer/aten/op_call.h"

namespace spanlight::aten {

/// The codes that a quantized value may take.
struct CodeRange {
  DType dtype = DType::UInt8;
  int64_t least = 0;
  int64_t most = 255;
};

/// The type that PyTorch promotes two tensors to.
DType promoted(const Term& x, const Term& y);
/// One step on two tensors, in that type.
Term step(OpName name, const Term& x, const Term& y);
Term reciprocal(const Term& scales);
Term rounded(const Term& x);

/// The number that every element holds, where a literal, a fill or a small weight shows it. This is the one
/// place where the importer reads a weight.
std::optional<double> uniform_number(const Term& x);
/// Nothing for zeros, and a literal for any other one number. Integer products need to see those.
std::optional<Term> simplest_zero_points(const std::optional<Term>& zero_points);
/// Float64 scales in float32, where that is known to lose nothing; otherwise they stay.
Term narrowed(const Term& scales);

/// The IR's `quantize`, where it gives just what `clamp(round(x * (1 / scales)) + zero_points)` does with
/// every step in float32.
std::optional<Term> as_quantize(const Term& x, const Term& scales, const std::optional<Term>& zero_points,
                                const CodeRange& range);
/// The IR's `dequantize`, where the operands suit it.
std::optional<Term> as_dequantize(const Term& codes, const Term& scales,
                                  const std::optional<Term>& zero_points, const CodeRange& range);

/// From `quant_min` and `quant_max`, or else the dtype's. Absent where only a run tells.
std::optional<CodeRange> code_range(const OpCall& call, DType dtype);

}  // namespace spanlight::aten
