#include "codegen/loops/warps.h"

#include "codegen/loops/operations.h"

namespace spanlight::codegen {

Expr shuffle(Expr value, int64_t distance) {
  constexpr int kWordBits = 32;
  const DType dtype = value.dtype();
  if (dtype == DType::Int32) {
    return value.builder().append(
        {.opcode = Opcode::Shuffle, .type = value.type(), .operands = {value.id()}, .integer = distance});
  }
  if (is_float(dtype))
    return bitcast(shuffle(bitcast(value, dtype == DType::Float32 ? DType::Int32 : DType::Int64), distance),
                   dtype);
  const Expr low = cast(shuffle(cast(value, DType::Int32), distance), dtype);
  if (dtype != DType::Int64) return low;
  const Expr high = cast(shuffle(cast(value >> kWordBits, DType::Int32), distance), dtype);
  return (high << kWordBits) | (low & low.like(0xffffffff));
}

std::array<Expr, 4> mma(DType left_dtype, const std::array<Expr, 4>& left, const std::array<Expr, 2>& right,
                        const std::array<Expr, 4>& sums) {
  Instruction instruction{
      .opcode = Opcode::Mma, .type = {sums[0].dtype(), 4}, .integer = static_cast<int64_t>(left_dtype)};
  for (const Expr word : left) instruction.operands.push_back(word.id());
  for (const Expr word : right) instruction.operands.push_back(word.id());
  for (const Expr sum : sums) instruction.operands.push_back(sum.id());
  const Expr results = sums[0].builder().append(std::move(instruction));
  return {slice(results, 0, 1), slice(results, 1, 1), slice(results, 2, 1), slice(results, 3, 1)};
}

}  // namespace spanlight::codegen
