// Quantization that is spelled out on ordinary integer tensors.
#include "importer/aten/converter.h"

namespace spanlight::aten {
namespace {

/// A scale or zero point, of the whole tensor or of each channel, shaped to broadcast.
Term grid_parameter(OpCall& call, Key key, DType dtype) {
  const Term parameter = call.tensor(key, dtype);
  if (!call.has("axis")) return parameter.reshape({});
  return parameter.with_trailing(call.self().rank() - 1 - call.self().axis(call.integer("axis")));
}

/// The nearest point of the grid, still as a float.
Term on_grid(OpCall& call) {
  const Term x = call.self().widened();
  // PyTorch multiplies by the reciprocal, which it takes in the scale's own type.
  const Term inverse = (1 / grid_parameter(call, 1, call.tensor(1).dtype())).to(x.dtype());
  const Term steps = op("round", {x * inverse});
  return clamp(steps + grid_parameter(call, 2, x.dtype()), call.number("quant_min"),
               call.number("quant_max"));
}

Term off_grid(OpCall& call, const Term& point) {
  const Term steps = call.has(2) ? point - grid_parameter(call, 2, point.dtype()) : point;
  return steps * grid_parameter(call, 1, point.dtype());
}

Term quantize(OpCall& call) {
  const DType dtype = call.dtype("dtype", DType::Int8);
  return on_grid(call).to(dtype);
}

Term dequantize(OpCall& call) {
  return off_grid(call, call.tensor(0, DType::Float32)).to(call.dtype("out_dtype", DType::Float32));
}

/// The scale and zero point that cover the input and zero.
Results choose_parameters(OpCall& call) {
  const Term x = call.self().flattened();
  const double least = call.number(1);
  const double most = call.number(2);
  const Term low = clamp(x.reduce("min", {0}, true), -kInfinity, 0);
  const Term high = clamp(x.reduce("max", {0}, true), 0, kInfinity);
  const Term scale = clamp((high - low) / (most - least), call.number("eps"), kInfinity);
  return {scale.to(DType::Float64), clamp(least - op("round", {low / scale}), least, most).to(DType::Int64)};
}

}  // namespace

void add_quantization(ConverterTable& table) {
  table.add(
      Gives::CopyInOrder,
      {
          {"quantized_decomposed::quantize_per_tensor quantized_decomposed::quantize_per_channel", quantize},
          {"quantized_decomposed::dequantize_per_tensor quantized_decomposed::dequantize_per_channel",
           dequantize},
          {"quantized_decomposed::choose_qparams", choose_parameters},
          {"fake_quantize_per_tensor_affine fake_quantize_per_channel_affine "
           "fake_quantize_per_tensor_affine_cachemask "
           "fake_quantize_per_channel_affine_cachemask",
           [](OpCall& call) { return off_grid(call, on_grid(call)).to(call.self().dtype()); }},
      });
}

}  // namespace spanlight::aten
