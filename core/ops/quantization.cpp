// Ops that turn floats into the integer codes of a grid, and back.
#include "core/ops/families.h"

namespace spanlight {
namespace {

/// Checks a value, a float scale and perhaps an integer zero point, and gives the value's shape.
Shape checked_shape(const Signature& use) {
  require_operands(use, 2, 3);
  require(is_float(use.operands[1].dtype), "its scale is ", use.operands[1]);
  require(use.operands.size() == 2 || is_integer(use.operands[2].dtype), "its zero point is ",
          use.operands.back());
  const Shape& shape = use.operands[0].shape;
  for (const TensorType& operand : use.operands)
    require(broadcast_shapes(shape, operand.shape) == shape, operand, " does not broadcast to ", shape);
  return shape;
}

TensorType quantize_type(const Signature& use) {
  const Shape shape = checked_shape(use);
  const DType dtype = use.attributes["dtype"].dtype();
  require(compute_type(use.operands[0].dtype) == DType::Float32, "it is not defined on ",
          use.operands[0].dtype);
  require(is_integer(dtype) && size_of(dtype) <= 2, "it cannot give ", dtype);
  require(use.attributes["min"].integer() <= use.attributes["max"].integer(), "its grid is empty");
  return {dtype, shape, {}};
}

Formula quantize(const Signature& use) {
  const Formula scale = operand_of(use, 1);
  Formula code = apply(Primitive::Round, {operand_of(use, 0) * cast(scale.like(1) / scale, DType::Float32)});
  if (use.operands.size() > 2) code = code + cast(operand_of(use, 2), DType::Float32);
  // Written so that NaN fails the first test, and that each step is one instruction.
  const Formula least = code.like(use.attributes["min"]);
  const Formula most = code.like(use.attributes["max"]);
  code = select(least < code, code, least);
  code = select(code < most, code, most);
  return cast(cast(code, DType::Int32), use.attributes["dtype"].dtype());
}

TensorType dequantize_type(const Signature& use) {
  const Shape shape = checked_shape(use);
  const DType dtype = use.operands[0].dtype;
  require(is_integer(dtype) && size_of(dtype) <= 4, "it is not defined on ", dtype);
  return {DType::Float32, shape, {}};
}

Formula dequantize(const Signature& use) {
  Formula steps = cast(operand_of(use, 0), DType::Int32);
  if (use.operands.size() > 2) steps = steps - cast(operand_of(use, 2), DType::Int32);
  return cast(steps, DType::Float32) * cast(operand_of(use, 1), DType::Float32);
}

}  // namespace

std::vector<OpDefinition> quantization_ops() {
  return {
      {.name = "quantize",
       .op_class = OpClass::Elementwise,
       .summary =
           "(x, scale, zero_point?, dtype, min, max) round(x * (1 / scale)) + zero_point, clamped. The "
           "reciprocal is taken in the scale's dtype, and the rest in float32. NaN gives `min`.",
       .type_rule = quantize_type,
       .flops = one_per_element,
       .formula = quantize},
      {.name = "dequantize",
       .op_class = OpClass::Elementwise,
       .summary = "(codes, scale, zero_point?, min?, max?) (codes - zero_point) * scale, as float32. `min` "
                  "and `max` "
                  "promise a range of the codes.",
       .type_rule = dequantize_type,
       .flops = one_per_element,
       .formula = dequantize},
  };
}

}  // namespace spanlight
