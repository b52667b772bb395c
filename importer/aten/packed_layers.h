// The layers of quantized TorchScript, whose packed weights the reader passes as further arguments.
#pragma once

#include "importer/aten/op_call.h"

namespace spanlight::aten {

Term quantized(const Term& reals, const Grid& grid);
Term dequantized(const Term& codes, const Grid& grid);

/// Each takes and gives floats.
Term packed_linear(OpCall& call, const Term& x);
Term packed_convolution(OpCall& call, const Term& x);

}  // namespace spanlight::aten
