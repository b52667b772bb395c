// Carries tensors and attributes into LibTorch's values and back.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <functional>
#include <optional>
#include <vector>

#include "core/runtime/foreign.h"

namespace spanlight::libtorch {

c10::ScalarType scalar_type_of(DType dtype);
TensorType type_of(const at::Tensor& tensor);
/// Shares the tensor's memory.
at::Tensor to_torch(const Tensor& tensor);
/// A row-major copy.
Tensor from_torch(const at::Tensor& tensor);
/// A tensor as it is, and a Python number as a 0-d tensor. Absent for None; throws for anything else.
std::optional<at::Tensor> as_tensor(const c10::IValue& value);

/// What a call's Operands stand for.
struct Operands {
  std::function<at::Tensor(uint32_t)> tensor;
  /// For an operand where the schema has a number.
  std::function<at::Scalar(uint32_t)> number;
  /// Takes the place of every device that the call names.
  c10::Device device = c10::kCPU;

  static Operands of(const std::vector<Tensor>& tensors);
};

/// A call's arguments from `first` on, as the schema types them, with defaults for those left out.
std::vector<c10::IValue> arguments_for(const c10::FunctionSchema& schema, const Attributes& call,
                                       const Operands& operands, size_t first = 0);
/// The value with a copy of each tensor in it.
c10::IValue with_own_tensors(const c10::IValue& value);

}  // namespace spanlight::libtorch
