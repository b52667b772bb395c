// The definition of an op, and the table of all of them.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/formula.h"

namespace spanlight {

class Builder;

/// Decides how an op fuses and which schedule it gets.
enum class OpClass : uint8_t {
  Source,       ///< input, constant
  Elementwise,  ///< Has a `formula`. Operands broadcast to the result's shape.
  Movement,     ///< Each element of the result is one element of an operand, or follows from its index.
  Reduce,       ///< Has a `row_program` over its `axes`. Operands broadcast to the first one's shape.
  Scan,         ///< Has a `row_program` of one reduction, whose running value is the result.
  Scatter,
  Sort,
  Contraction,  ///< matmul, conv2d
  Window,       ///< Pooling.
  Composite,    ///< Has a `decompose`, and never reaches a backend.
  Copy,         ///< device_copy
  Control,      ///< if, while
  Opaque,       ///< Runs through LibTorch.
};

std::string to_string(OpClass op_class);

/// The operands' types and the attributes of one use of an op.
struct Signature {
  const std::vector<TensorType>& operands;
  const Attributes& attributes;
};

struct OpDefinition {
  std::string_view name;
  OpClass op_class = OpClass::Opaque;
  /// Operands and attributes, then the meaning: the op's line in the manual.
  std::string_view summary;
  /// Checks a use and gives its row-major result. Absent where results are declared.
  std::function<TensorType(const Signature&)> type_rule;
  /// Arithmetic operations of one use, given its result; absent for ops that only move data.
  std::function<int64_t(const Signature&, const TensorType&)> flops;
  /// Gives the result's compute type; a backend rounds it to the result's dtype.
  std::function<Formula(const Signature&)> formula;
  std::function<RowProgram(const Signature&)> row_program;
  std::function<Value(Builder&, const std::vector<Value>&, const Attributes&)> decompose;
};

/// Every op, grouped by family.
const std::vector<OpDefinition>& all_ops();
/// Throws where there is none of that name.
const OpDefinition& find_op(std::string_view name);

/// Applies an op's type rule. Throws where it refuses, or an operand is not native and of known shape.
TensorType result_type(const OpDefinition& op, const Signature& use);

int64_t flops(const Graph& graph, const Node& node);
/// The formula of an elementwise node, or the program of a reduce or scan node.
Formula formula_of(const Graph& graph, const Node& node);
RowProgram row_program_of(const Graph& graph, const Node& node);

}  // namespace spanlight
