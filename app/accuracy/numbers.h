// Reads a tensor's elements as float32, a block at a time, so that a large one needs no converted copy.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "app/tensors/codes.h"
#include "core/ir/tensor.h"

namespace spanlight {

/// The numbers that a tensor stands for, in the order that they lie in memory. It has a native dtype, and no
/// panels.
struct Numbers {
  /// Few enough to stay in the cache, and for their sums to be exact enough in float32.
  static constexpr int64_t kBlock = 2048;
  using Buffer = std::array<float, kBlock>;

  Tensor tensor;
  /// Where it holds codes.
  std::optional<CodeGrid> grid;

  int64_t blocks() const { return (tensor.type.elements() + kBlock - 1) / kBlock; }
  /// The last block may be shorter. It lies in the tensor itself or in `buffer`.
  std::span<const float> block(int64_t index, Buffer& buffer) const;
  /// Rounds them to what the tensor can hold.
  void write_block(int64_t index, std::span<const float> numbers) const;
};

/// The least and the greatest code of a native integer dtype.
std::pair<double, double> code_range(DType dtype);

/// The same elements, in their logical order, in the shape and layout of `wanted`. It shares them where they
/// lie so already. `wanted` has as many elements, and no panels.
Tensor arranged_as(const Tensor& tensor, const TensorType& wanted);

}  // namespace spanlight
