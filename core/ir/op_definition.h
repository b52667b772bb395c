// What the IR knows of an op. core/ops holds the definitions themselves.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "core/ir/formula.h"
#include "core/ir/graph.h"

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

}  // namespace spanlight
