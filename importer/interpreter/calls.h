// The kinds of call that the interpreter tries for a node, in this order. Each gives one value a return.
#pragma once

#include <optional>

#include "importer/interpreter/interpreter.h"

namespace spanlight {

/// Describes the Object that stands for a variable on a path that never reads it.
inline constexpr const char* kUninitialized = "uninitialized";

/// Whether an op's results are views of its first argument.
enum class Sharing : uint8_t {
  Never,
  UnlessChanged,  ///< As `to`, which gives its operand unless it changes the dtype or is asked to copy.
  ByStrides,      ///< As `reshape` and `contiguous`.
  Always,
};

/// Whether LibTorch lacks the op, although PyTorch has it.
bool exists_only_in_python(const std::string& target);

/// `prim::If` and `torch.cond`; absent for any other node.
std::optional<Attribute::List> call_branch(Interpreter& interpreter, const SourceNode& node);
/// `prim::Loop`, `while_loop` and the other loops; absent for any other node.
std::optional<Attribute::List> call_loop(Interpreter& interpreter, const SourceNode& node);
/// Lists, dicts, strings, assertions and questions about a tensor's type; absent for any other call.
std::optional<Attribute::List> call_builtin(Interpreter& interpreter, const SourceNode& node);
/// Makes or reads a quint8 tensor as plain codes; absent for any other call.
std::optional<Attribute::List> call_quantized(Interpreter& interpreter, const Invocation& call);
/// Through the op's converter where that accepts the call, and otherwise as an opaque node.
Attribute::List call_tensor_op(Interpreter& interpreter, const Invocation& call);
/// `reason` says why no converter took it.
Attribute::List call_opaque(Interpreter& interpreter, const Invocation& call, const std::string& reason,
                            Sharing sharing);

/// `aten::add` for `aten::add_`; absent for an op that does not write its first argument.
std::optional<std::string> functional_form(const std::string& target);
/// The arguments that an ATen op writes its returns to, going by its name and overload.
std::vector<std::string> destinations(const SourceNode& node);
/// The tensors in a value, in order.
void collect_tensors(const Heap& heap, const Attribute& value, Attribute::List& tensors);

}  // namespace spanlight
