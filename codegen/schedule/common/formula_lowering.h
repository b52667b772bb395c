// Turns an op's formula into loop IR, with the semantics that core/ir/formula.h gives its primitives.
#pragma once

#include <functional>
#include <unordered_map>

#include "codegen/loops/builder.h"
#include "core/ir/formula.h"

namespace spanlight::codegen {

/// Evaluates formulas at one element, each shared term once.
class FormulaLowering {
 public:
  /// Gives the value of an Operand, Reduced or Position.
  using Leaf = std::function<Expr(const Formula::Term&)>;

  FormulaLowering(ProgramBuilder& builder, Leaf leaf) : builder_(&builder), leaf_(std::move(leaf)) {}

  Expr operator()(const Formula& formula);
  /// Supplies a term's value, which is then not computed.
  void assume(const Formula& formula, Expr value) { known_[&*formula] = value; }

 private:
  ProgramBuilder* builder_;
  Leaf leaf_;
  std::unordered_map<const Formula::Term*, Expr> known_;
};

/// One step of a reduction: Add, Multiply, Min or Max.
Expr combine(Primitive reduction, Expr x, Expr y);
/// Combines the lanes of a vector into a scalar.
Expr combine_lanes(Primitive reduction, Expr x);
/// The value that `combine` leaves the other unchanged with.
Expr identity_of(ProgramBuilder& builder, Primitive reduction, DType dtype);

}  // namespace spanlight::codegen
