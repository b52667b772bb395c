// Reads and writes NumPy's archives of arrays.
#pragma once

#include <string>
#include <vector>

#include "core/ir/tensor.h"

namespace spanlight {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// The arrays of an .npz file in its order, or the one array of an .npy file as `arr_0`; all row-major.
std::vector<NamedTensor> read_arrays(const std::string& path);

/// Replaces `path` only once the whole archive is written. Throws for a dtype that NumPy lacks.
void write_npz(const std::string& path, const std::vector<NamedTensor>& arrays);

}  // namespace spanlight
