// One op of LibTorch's registry, or one TorchScript module, called with a node's attributes.
#pragma once

#include <memory>
#include <string>

#include "codegen/offload/libtorch/values.h"

namespace torch::jit {
struct Operator;
}

namespace spanlight::libtorch {

class Operation {
 public:
  struct Outcome {
    std::vector<c10::IValue> returns;
    /// The tensors of the arguments that the call's `writes` names.
    std::vector<at::Tensor> written;
  };

  /// Absent where LibTorch has no such op.
  static std::optional<Operation> find(const std::string& target, const std::string& overload);
  /// The op of a foreign call. Throws where it is unknown, or is one that a model must not run.
  static Operation of(const Attributes& call);

  ForeignEffects effects() const;
  /// Whether the op says that its results' shapes depend on the operands' values.
  bool has_dynamic_shapes() const;
  /// Gives the op a copy of whatever it writes.
  Outcome call(const Attributes& call, const Operands& operands) const;

 private:
  explicit Operation(std::shared_ptr<torch::jit::Operator> op) : operator_(std::move(op)) {}

  std::shared_ptr<torch::jit::Operator> operator_;
};

/// Runs `forward` on a copy of the call's module, so that each run starts from the saved state, and gives the
/// tensors among its results.
std::vector<at::Tensor> run_module(const Attributes& call, const std::vector<Tensor>& operands);

/// A return's items where it is a list, and otherwise the return itself.
std::vector<c10::IValue> items_of(const c10::IValue& value);
/// The sentence that tells why LibTorch threw, without its stack.
std::string cause_of(const std::exception& failure);

}  // namespace spanlight::libtorch
