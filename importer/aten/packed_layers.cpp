#include "importer/aten/packed_layers.h"

#include "importer/aten/converter.h"
#include "importer/aten/convolutions.h"
#include "importer/aten/grids.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

Term packed_weight(OpCall& call) {
  decline_if(!call.has("weight_scale"), "its packed weight is not quantized");
  const Term codes = call.tensor("weight");
  const auto by_filter = [&](const Term& x) { return x.rank() == 0 ? x : x.with_trailing(codes.rank() - 1); };
  const std::optional<Term> weight =
      as_dequantize(codes, by_filter(call.tensor("weight_scale", DType::Float32)),
                    by_filter(call.tensor("weight_zero_point")), code_range(call, codes.dtype()).value());
  decline_if(!weight, "its weight's zero points are not whole numbers");
  return *weight;
}

/// FBGEMM's grid for a whole tensor: the least that holds zero and every value, but not too fine a one.
Term dynamic_linear(OpCall& call) {
  constexpr double kLeastScale = 6.1e-5;
  const Term x = call.self();
  decline_if(x.elements() == 0, "its input is empty");
  const double levels = call.flag("reduce_range") ? 127 : 255;
  const Axes all = axes_between(0, x.rank());
  const Term low = clamp(x.reduce("min", all), -kInfinity, 0).to(DType::Float64);
  const Term high = clamp(x.reduce("max", all), 0, kInfinity).to(DType::Float64);
  const Term width = (high - low) / levels;
  const Term zero_point = where(width > 0, rounded(-low / width), 0).to(DType::Int32);
  const Term scale = clamp(width, kLeastScale, kInfinity).to(DType::Float32);
  const Term codes = as_quantize(x, scale, zero_point, {}).value();
  return packed_linear(call, as_dequantize(codes, scale, zero_point, {}).value());
}

}  // namespace

Term quantized(const Term& reals, const Grid& grid) {
  Builder& builder = reals.builder();
  return as_quantize(reals, fill(builder, grid.scale, DType::Float32),
                     fill(builder, grid.zero_point, DType::Int32), {})
      .value();
}

Term dequantized(const Term& codes, const Grid& grid) {
  Builder& builder = codes.builder();
  return as_dequantize(codes, fill(builder, grid.scale, DType::Float32),
                       fill(builder, grid.zero_point, DType::Int32), {})
      .value();
}

Term packed_linear(OpCall& call, const Term& x) {
  return linear(x, packed_weight(call), call.optional_tensor("bias"));
}

Term packed_convolution(OpCall& call, const Term& x) {
  const Term weight = packed_weight(call);
  const int64_t axes = weight.rank() - 2;
  // A convolution of one axis is packed as one of two.
  const bool is_flat = x.rank() < weight.rank();
  const Shape padding = call.per_axis("weight_padding", axes);
  const Term result = convolve({is_flat ? x.unsqueeze(2) : x, weight, call.optional_tensor("bias"),
                                call.per_axis("weight_stride", axes), padding, padding,
                                call.per_axis("weight_dilation", axes), call.integer("weight_groups")});
  return is_flat ? result.replace_axes(2, 1, {}) : result;
}

void add_packed_layers(ConverterTable& table) {
  table.add(Gives::Copy, {
                             {"quantized::linear_dynamic", dynamic_linear},
                             {"quantized::linear_relu_dynamic",
                              [](OpCall& call) { return op("relu", {dynamic_linear(call)}); }},
                         });
}

}  // namespace spanlight::aten
