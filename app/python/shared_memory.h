// The memory in which the Python package and the worker pass the tensors of a call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/ir/tensor.h"

namespace spanlight {

/// A file in memory that either side may grow, and neither shrinks.
class SharedMemory {
 public:
  /// Someone else owns the descriptor.
  explicit SharedMemory(int descriptor) : descriptor_(descriptor) {}

  /// The tensor that lies at `offset`, without a copy. The file grows to hold it, and earlier tensors stay
  /// valid.
  Tensor at(int64_t offset, TensorType type);

 private:
  void map_at_least(int64_t bytes);

  int descriptor_;
  std::shared_ptr<std::byte> mapping_;
  int64_t mapped_bytes_ = 0;
};

}  // namespace spanlight
