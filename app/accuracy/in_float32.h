// Makes of a model the same model in float32, as far as its file allows.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

/// In a plain graph, 16-bit floats compute and come out in float32, and what is quantized only to be
/// dequantized again stays a float. The roots keep their ids. `notes` gets what remains narrow.
std::shared_ptr<const Graph> in_float32(std::shared_ptr<const Graph> plain, const Origins& origins,
                                        std::vector<std::string>& notes);

}  // namespace spanlight
