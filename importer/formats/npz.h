// Reads and writes NumPy's arrays and archives of arrays.
#pragma once

#include <functional>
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

/// An array that is read one row of its first axis at a time.
struct ArrayRows {
  std::string name;
  /// Of the whole array.
  TensorType type;
  std::function<Tensor(int64_t row)> read;
};

/// As `read_arrays`, but it holds no elements, except those of an array in Fortran's order.
std::vector<ArrayRows> open_arrays(const std::string& path);

/// Both replace `path` only once everything is written, and throw for a dtype that NumPy lacks or a tensor
/// that is not row-major. A tensor may be mapped from a file, so `after_reading` can still stop the first by
/// throwing.
void write_npz(const std::string& path, const std::vector<NamedTensor>& arrays,
               const std::function<void()>& after_reading = {});
/// The name is for messages, since the format has none.
void write_npy(const std::string& path, const NamedTensor& array);

}  // namespace spanlight
