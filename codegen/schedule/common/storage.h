// How a tensor's elements lie in a buffer, and how they become values to compute on.
#pragma once

#include "codegen/loops/builder.h"
#include "core/ir/attribute.h"

namespace spanlight::codegen {

/// Bools and 16-bit floats are stored as integers.
Buffer buffer_for(std::string name, AddressSpace space, const TensorType& type);
Index offset_of(const TensorType& type, Coordinates at);

/// From what a buffer holds to `compute_type(dtype)`, and back, rounding to the even neighbour on a tie.
Expr widen(Expr stored, DType dtype);
Expr narrow(Expr value, DType dtype);
/// The nearest value that `dtype` can hold, still in its compute type.
Expr round_to(Expr value, DType dtype);
/// A number as an element of `dtype`, in its compute type.
Expr constant_of(ProgramBuilder& builder, const Attribute& number, DType dtype);

}  // namespace spanlight::codegen
