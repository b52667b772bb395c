// What the row schedules of every processor share: where the rows lie, and their formulas at one element.
#pragma once

#include <span>
#include <vector>

#include "codegen/schedule/common/formula_lowering.h"
#include "codegen/schedule/common/sweep.h"

namespace spanlight::codegen {

/// Each list is in the order of memory.
struct RowDimensions {
  Dimensions across;
  Dimensions along;
};

/// The rows' tensor in the layout of the input that is most likely to hold it.
TensorType rows_in_memory(const Graph& body, const Node& anchor);
RowDimensions split_rows(const TensorType& rows, const Axes& axes);

/// Reductions of which none uses another, so that one pass over a row can make them all.
using RowPass = std::span<const Reduction>;
/// In order. They point into the program.
std::vector<RowPass> passes_of(const RowProgram& program);

/// Evaluates the formulas of a reduce node, with the results of the reductions that are done.
class RowFormulas {
 public:
  RowFormulas(KernelWriter& writer, const Node& anchor);

  const RowProgram& program() const { return program_; }
  int64_t reductions_done() const { return std::ssize(reduced_); }
  void add_reduced(Expr value) { reduced_.push_back(value); }

  FormulaLowering at(const Point& point) const;
  /// Stores the result of a program that has one for each row.
  void finish_row(const Point& row) const;

 private:
  Expr position_of(const Point& point) const;

  KernelWriter* writer_;
  const Node* anchor_;
  RowProgram program_;
  Axes axes_;
  std::vector<Expr> reduced_;
};

}  // namespace spanlight::codegen
