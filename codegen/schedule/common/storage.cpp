#include "codegen/schedule/common/storage.h"

#include <cmath>
#include <limits>
#include <optional>

#include "codegen/loops/operations.h"

namespace spanlight::codegen {
namespace {

constexpr int kHalfWord = 16;

DType stored_as(DType dtype) {
  if (dtype == DType::Bool) return DType::UInt8;
  return compute_type(dtype) == dtype ? dtype : DType::Int16;
}

Expr to_bfloat16(Expr value) {
  constexpr int32_t kJustUnderHalf = 0x7fff;
  constexpr int32_t kQuietNan = 0x7fc0;
  const Expr bits = bitcast(value, DType::Int32);
  const Expr rounded = bits + bits.like(kJustUnderHalf) + ((bits >> kHalfWord) & bits.like(1));
  return cast(select(is_nan(value), bits.like(kQuietNan), rounded >> kHalfWord), DType::Int16);
}

/// What `widen` made a value from, if it did, so that storing it need not round again.
std::optional<Expr> stored_bfloat16(Expr value) {
  for (const Opcode step : {Opcode::Bitcast, Opcode::ShiftLeft, Opcode::Cast}) {
    if (value.instruction().opcode != step) return std::nullopt;
    value = {value.builder(), value.instruction().operands[0]};
  }
  return value.dtype() == DType::Int16 ? std::optional(value) : std::nullopt;
}

int64_t saturated(double number) {
  using Limits = std::numeric_limits<int64_t>;
  if (std::abs(number) < static_cast<double>(Limits::max())) return static_cast<int64_t>(number);
  return number > 0 ? Limits::max() : Limits::min();
}

}  // namespace

Buffer buffer_for(std::string name, AddressSpace space, const TensorType& type) {
  return {std::move(name), space, stored_as(type.dtype), type.bytes() / size_of(type.dtype)};
}

Index offset_of(const TensorType& type, Coordinates at) {
  std::vector<int64_t> strides = type.strides();
  if (const int64_t panel = type.layout.panel; panel > 0) {
    const int64_t axis = type.layout.order.back();
    at.push_back(at[axis] / panel);
    strides.push_back(type.panel_stride());
    at[axis] = at[axis] % panel;
  }
  if (const int64_t interleave = type.layout.interleave; interleave > 1) {
    const int64_t axis = type.layout.order.end()[-2];
    strides[type.layout.order.back()] = interleave;
    at.push_back(at[axis] % interleave);
    strides.push_back(1);
    at[axis] = at[axis] / interleave;
    strides[axis] *= interleave;
  }
  return dot(at, strides);
}

Expr widen(Expr stored, DType dtype) {
  switch (dtype) {
    case DType::Float16:
      return cast(bitcast(stored, dtype), DType::Float32);
    case DType::BFloat16:
      return bitcast(cast(stored, DType::Int32) << kHalfWord, DType::Float32);
    default:
      return cast(stored, dtype);
  }
}

Expr narrow(Expr value, DType dtype) {
  switch (dtype) {
    case DType::Float16:
      return bitcast(cast(value, dtype), DType::Int16);
    case DType::BFloat16:
      return stored_bfloat16(value).value_or(to_bfloat16(value));
    default:
      return cast(value, stored_as(dtype));
  }
}

Expr round_to(Expr value, DType dtype) {
  return compute_type(dtype) == dtype ? value : widen(narrow(value, dtype), dtype);
}

Expr constant_of(ProgramBuilder& builder, const Attribute& number, DType dtype) {
  if (is_float(dtype)) return round_to(builder.real(number.number(), compute_type(dtype)), dtype);
  if (dtype == DType::Bool) return builder.truth(number.number() != 0);
  const auto* real = number.get_if<double>();
  return builder.integer(real != nullptr ? saturated(*real) : number.integer(), dtype);
}

}  // namespace spanlight::codegen
