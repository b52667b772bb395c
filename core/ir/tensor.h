// Tensor values in host memory, and weights that are read only when needed.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/ir/tensor_type.h"

namespace spanlight {

/// Elements laid out densely as `type` says. Copies share the elements.
struct Tensor {
  TensorType type;
  std::shared_ptr<std::byte> data;
  /// LibTorch's own handle, for a value that `data` cannot describe (quantized or sparse).
  std::shared_ptr<void> foreign;

  /// Uninitialised, aligned to a cache line.
  static Tensor allocate(TensorType type);
  /// A row-major copy of `values`, converted to `dtype`.
  static Tensor from_values(DType dtype, Shape shape, const std::vector<double>& values);

  template <typename Element>
  std::span<Element> elements() const {
    return {reinterpret_cast<Element*>(data.get()), static_cast<size_t>(type.bytes()) / sizeof(Element)};
  }

  /// The element at an offset in storage, for any native dtype. Slow: not for inner loops.
  double number(int64_t offset) const;
  int64_t integer(int64_t offset) const;
  void set_number(int64_t offset, double value) const;
  void set_integer(int64_t offset, int64_t value) const;

  Tensor clone() const;
  /// A copy in another native dtype.
  Tensor converted(DType dtype) const;
};

/// A parameter, buffer or other tensor that a model file holds.
struct StoredTensor {
  /// Equal for two tensors exactly when they are the same view of the same storage.
  std::string key;
  /// Row-major.
  TensorType type;
  /// Maps or reads the elements. The result must not be written to.
  std::function<Tensor()> load;
};

}  // namespace spanlight
