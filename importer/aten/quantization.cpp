// Quantization that is spelled out on ordinary tensors: `quantized_decomposed`, and ATen's fake quantization.
//
// A value halfway between two steps of the grid goes to one or the other by its last bit. So each converter
// takes PyTorch's own steps, in its order and in its types, and those differ from one op to the next. It
// gives one `quantize` or `dequantize` wherever that op takes the same steps.
#include "importer/aten/converter.h"
#include "importer/aten/grids.h"

namespace spanlight::aten {
namespace {

/// A number, or a tensor of one element.
Term single(OpCall& call, Key key, DType dtype) { return call.tensor(key, dtype).reshape({}); }

/// A tensor with an element for each channel of the first operand, shaped to broadcast.
Term per_channel(OpCall& call, Key key) {
  const Term x = call.self();
  return call.tensor(key).flattened().with_trailing(x.rank() - 1 - x.axis(call.integer("axis")));
}

Term clamped_to_grid(OpCall& call, const Term& x) {
  if (call.known("quant_min") && call.known("quant_max"))
    return clamp(x, call.number("quant_min"), call.number("quant_max"));
  const Term raised = op("maximum", {x, single(call, "quant_min", x.dtype())});
  return op("minimum", {raised, single(call, "quant_max", x.dtype())});
}

Term to_codes(OpCall& call, const Term& x) {
  return clamped_to_grid(call, x).to(call.dtype("dtype", DType::Int8));
}

std::optional<Term> in_one_quantize(OpCall& call, const Term& x, const Term& scales,
                                    const std::optional<Term>& zero_points) {
  const std::optional<CodeRange> range = code_range(call, call.dtype("dtype", DType::Int8));
  return range ? as_quantize(x, scales, zero_points, *range) : std::nullopt;
}

std::optional<Term> in_one_dequantize(OpCall& call, const Term& codes, const Term& scales,
                                      const std::optional<Term>& zero_points) {
  const std::optional<CodeRange> range = code_range(call, codes.dtype());
  return range ? as_dequantize(codes, scales, zero_points, *range) : std::nullopt;
}

Term quantize_per_tensor(OpCall& call) {
  // Python divides in float64. For a narrower scale, dividing in float32 gives the same.
  const Term scale = narrowed(single(call, "scale", promote(call.tensor("scale").dtype(), DType::Float32)));
  const Term x = call.tensor(0, DType::Float32);
  if (const auto codes = in_one_quantize(call, x, scale, call.tensor("zero_point").reshape({})))
    return *codes;
  const Term steps = x * (1 / scale).to(DType::Float32);
  return to_codes(call, rounded(steps) + single(call, "zero_point", DType::Float32));
}

Term dequantize_per_tensor(OpCall& call) {
  const DType dtype = call.dtype("out_dtype", DType::Float32);
  const Term codes = call.self();
  const Term zero_point = call.tensor("zero_point").reshape({});
  const Term scale = narrowed(call.tensor("scale").reshape({})).to(compute_type(dtype));
  // A 16-bit float holds the difference of any two bytes.
  const double zero = uniform_number(zero_point).value_or(kNaN) + (codes.dtype() == DType::Int8 ? 128 : 0);
  const bool are_bytes = size_of(codes.dtype()) == 1 && zero >= 0 && zero <= 255;
  if (dtype == DType::Float32 || are_bytes) {
    if (const auto reals = in_one_dequantize(call, codes, scale, zero_point)) return reals->to(dtype);
  }
  return ((codes.to(dtype) - zero_point.to(dtype)).widened() * scale).to(dtype);
}

Term quantize_per_channel(OpCall& call) {
  const Term x = call.self().widened();
  const Term scales = per_channel(call, "scales");
  const Term zero_points = per_channel(call, "zero_points");
  if (scales.dtype() == DType::Float32) {
    if (const auto codes = in_one_quantize(call, x, scales, zero_points)) return *codes;
  }
  return to_codes(call, step("add", rounded(step("mul", x, reciprocal(scales))), zero_points));
}

/// `(codes - zero_points) * scales`, each step in the type that its operands promote to, and then as `dtype`.
Term to_reals(OpCall& call, const Term& codes, const Term& scales, const std::optional<Term>& zero_points,
              DType dtype) {
  const DType difference = zero_points ? promoted(codes, *zero_points) : codes.dtype();
  const DType product = promote(difference, scales.dtype());
  const bool subtracts_nothing = !simplest_zero_points(zero_points);
  const bool cannot_wrap = subtracts_nothing || size_of(difference) > size_of(codes.dtype());
  const bool is_exact_in_16_bits = subtracts_nothing && size_of(codes.dtype()) == 1;
  // Float64 holds the product of a code and a float32 exactly, so that is rounded once either way.
  const bool rounds_to_float32 =
      product == DType::Float32 || (product == DType::Float64 && size_of(dtype) <= 4);
  const bool rounds_alike = rounds_to_float32 ? cannot_wrap : size_of(product) == 2 && is_exact_in_16_bits;
  if (rounds_alike && scales.rank() > 0) {
    if (const auto reals = in_one_dequantize(call, codes, narrowed(scales), zero_points))
      return reals->to(rounds_to_float32 ? DType::Float32 : product).to(dtype);
  }
  return step("mul", zero_points ? step("sub", codes, *zero_points) : codes, scales).to(dtype);
}

Term dequantize_per_channel(OpCall& call) {
  return to_reals(call, call.self(), per_channel(call, "scales"),
                  call.has("zero_points") ? std::optional(per_channel(call, "zero_points")) : std::nullopt,
                  call.dtype("out_dtype", DType::Float32));
}

/// The first operand as rows that each have a scale and a zero point: its tokens, or its groups of columns.
struct Rows {
  Term values;
  Term scales;
  std::optional<Term> zero_points;
};

Rows tokens_of(OpCall& call) { return {call.self(), call.tensor("scales"), call.tensor("zero_points")}; }

Rows groups_of(OpCall& call) {
  const Term x = call.self();
  const int64_t size = std::min(call.integer("group_size"), x.size(-1));
  require(size > 0 && x.size(-1) % size == 0, "groups of ", size, " do not divide the rows of ", x.shape());
  const auto column = [&](Key key) { return call.tensor(key).flattened().with_trailing(1); };
  return {x.reshape({x.elements() / size, size}), column("scales"),
          call.has("zero_points") ? std::optional(column("zero_points")) : std::nullopt};
}

/// Unlike the other ops, these add the zero point before they round.
Term quantize_rows(OpCall& call, const Rows& rows) {
  const bool is_in_float32 =
      rows.scales.dtype() == DType::Float32 && promoted(rows.values, rows.scales) == DType::Float32;
  if (is_in_float32 && !simplest_zero_points(rows.zero_points)) {
    if (const auto codes = in_one_quantize(call, rows.values, rows.scales, {})) return *codes;
  }
  Term steps = step("mul", rows.values, reciprocal(rows.scales));
  if (rows.zero_points) steps = step("add", steps, *rows.zero_points);
  return to_codes(call, rounded(steps));
}

Term dequantize_rows(OpCall& call, const Rows& rows) {
  return to_reals(call, rows.values, rows.scales, rows.zero_points,
                  call.dtype("output_dtype", DType::Float32));
}

/// The least range that holds zero and all values along the last axis.
struct Range {
  explicit Range(const Term& x)
      : low(clamp(x.reduce("min", {-1}, true), -kInfinity, 0)),
        high(clamp(x.reduce("max", {-1}, true), 0, kInfinity)) {}

  Term low;
  Term high;
};

/// The width of one of `count` steps. It is rounded to the input's type before it meets the float32 `eps`.
Term scale_for(OpCall& call, const Term& extent, double count) {
  const Term width = (extent.widened() / count).to(extent.dtype());
  return clamp(width.widened(), call.number("eps"), kInfinity);
}

Results choose_affine(OpCall& call) {
  const Range range(call.self().flattened());
  const double least = call.number("quant_min");
  const double most = call.number("quant_max");
  const Term scale = scale_for(call, range.high - range.low, most - least);
  const Term steps_below_zero = rounded(range.low.widened() / scale).to(DType::Int32);
  return {scale.to(DType::Float64), clamp(least - steps_below_zero, least, most).to(DType::Int64)};
}

Results choose_symmetric(OpCall& call) {
  const Term reach = abs(call.self()).flattened().reduce("max", {0}, true);
  const Term scale = scale_for(call, reach, (call.number("quant_max") - call.number("quant_min")) / 2);
  const int middle = dtype_of(call["dtype"]) == DType::UInt8 ? 128 : 0;
  return {scale.to(DType::Float64), fill(call.builder(), middle, DType::Int64, {1})};
}

Results choose_symmetric_per_token(OpCall& call) {
  require(dtype_of(call["dtype"]) == DType::Int8, "it takes only int8");
  const Term reach = abs(call.self()).reduce("max", {-1}, true);
  const Term scales = clamp(reach.dtype() == DType::Float16 ? reach.widened() : reach, 1e-5, kInfinity) / 127;
  return {scales, scales.filled(0, scales.shape())};
}

/// The grid is always int8's, and the zero point comes from the end that leaves the smaller error.
Results choose_affine_per_token(OpCall& call) {
  constexpr double kLeast = -128;
  constexpr double kMost = 127;
  const Range range(call.self());
  const Term scales =
      clamp((range.high - range.low) / (kMost - kLeast), std::numeric_limits<float>::epsilon(), kInfinity);
  const Term low = range.low / scales;
  const Term high = range.high / scales;
  const Term zero_points = where((low + kLeast) + (high + kMost) > 0, kLeast - low, kMost - high);
  return {scales.to(DType::Float64), rounded(clamp(zero_points, kLeast, kMost)).to(DType::Int64)};
}

Term fake_quantize_decomposed(OpCall& call) {
  const Term scales = per_channel(call, "scales").to(DType::Float32);
  const Term zero_points = per_channel(call, "zero_points").to(DType::Int32).to(DType::Float32);
  const Term codes = clamped_to_grid(call, rounded(call.self() * (1 / scales)) + zero_points);
  return (codes - zero_points) * scales;
}

/// ATen's kernels hold a scale and its reciprocal in float32, whatever the input's type.
Term in_steps(OpCall& call, const Term& scale) {
  const Term x = call.self().widened();
  return x * (1 / scale).to(x.dtype());
}

Term fake_quantize_per_tensor(OpCall& call) {
  const Term scale = single(call, "scale", DType::Float32);
  const Term steps = rounded(in_steps(call, scale));
  const Term zero_point = single(call, "zero_point", DType::Int32).to(steps.dtype());
  // NaN goes to the bottom of the grid.
  const Term codes =
      where(is_nan(steps), call.number("quant_min"), clamped_to_grid(call, steps + zero_point));
  const Term result = ((codes - zero_point).to(DType::Float32) * scale).to(call.self().dtype());
  if (!call.has("fake_quant_enabled")) return result;
  return where(equals(single(call, "fake_quant_enabled", DType::Int32), 0), call.self(), result);
}

Term fake_quantize_per_channel(OpCall& call) {
  const Term scales = per_channel(call, "scale").to(DType::Float32);
  const Term zero_points = per_channel(call, "zero_point");
  const Term steps = in_steps(call, scales);
  const Term shift = zero_points.to(steps.dtype());
  const bool shifts_first = is_float(zero_points.dtype());
  const Term nearest = shifts_first ? rounded((steps + shift).to(DType::Float32)) : rounded(steps) + shift;
  // The kernel passes through int64, where whatever does not fit becomes the least number.
  const Term codes = where(abs(nearest) < 0x1p63, clamped_to_grid(call, nearest), call.number("quant_min"));
  // It ends in float64. With whole zero points, a product in float32 rounds alike.
  const DType work = shifts_first ? DType::Float64 : steps.dtype();
  return ((codes.to(work) - zero_points.to(work)) * scales.to(work))
      .to(steps.dtype())
      .to(call.self().dtype());
}

}  // namespace

void add_quantization(ConverterTable& table) {
  table.add(
      Gives::CopyInOrder,
      {
          {"quantized_decomposed::quantize_per_tensor", quantize_per_tensor},
          {"quantized_decomposed::dequantize_per_tensor", dequantize_per_tensor},
          {"quantized_decomposed::quantize_per_channel", quantize_per_channel},
          {"quantized_decomposed::dequantize_per_channel", dequantize_per_channel},
          {"quantized_decomposed::quantize_per_token",
           [](OpCall& call) { return quantize_rows(call, tokens_of(call)); }},
          {"quantized_decomposed::dequantize_per_token",
           [](OpCall& call) { return dequantize_rows(call, tokens_of(call)); }},
          {"quantized_decomposed::quantize_per_channel_group",
           [](OpCall& call) { return quantize_rows(call, groups_of(call)).reshape(call.self().shape()); }},
          {"quantized_decomposed::dequantize_per_channel_group",
           [](OpCall& call) { return dequantize_rows(call, groups_of(call)).reshape(call.self().shape()); }},
          {"quantized_decomposed::choose_qparams", choose_affine},
          {"quantized_decomposed::choose_qparams_symmetric", choose_symmetric},
          {"quantized_decomposed::choose_qparams_per_token", choose_symmetric_per_token},
          {"quantized_decomposed::choose_qparams_per_token_asymmetric "
           "quantized_decomposed::_choose_qparams_per_token_asymmetric_impl",
           choose_affine_per_token},
          {"quantized_decomposed::fake_quant_per_channel", fake_quantize_decomposed},
          {"quantized_decomposed::convert_element_type",
           [](OpCall& call) { return call.tensor(0, call.dtype("dtype", DType::Float32)); }},
          {"fake_quantize_per_tensor_affine fake_quantize_per_tensor_affine_cachemask "
           "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams",
           fake_quantize_per_tensor},
          {"fake_quantize_per_channel_affine fake_quantize_per_channel_affine_cachemask",
           fake_quantize_per_channel},
      });
}

}  // namespace spanlight::aten
