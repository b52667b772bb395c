#include "codegen/schedule/common/rows.h"

#include <algorithm>

#include "codegen/loops/operations.h"
#include "core/ops/op.h"

namespace spanlight::codegen {
namespace {

bool uses_reduction_from(const Formula& formula, int first) {
  if (formula->primitive == Primitive::Reduced) return formula->index >= first;
  return std::ranges::any_of(formula->arguments,
                             [&](const Formula& argument) { return uses_reduction_from(argument, first); });
}

}  // namespace

TensorType rows_in_memory(const Graph& body, const Node& anchor) {
  TensorType rows = body.type(anchor.inputs[0]).plain();
  for (const NodeId input : body.inputs()) {
    if (body[input].type().shape == rows.shape) return body[input].type();
  }
  return rows;
}

RowDimensions split_rows(const TensorType& rows, const Axes& axes) {
  RowDimensions split;
  for (const Dimension& dimension : dimensions_of(rows)) {
    const bool is_along = std::find(axes.begin(), axes.end(), dimension.axis) != axes.end();
    (is_along ? split.along : split.across).push_back(dimension);
  }
  return split;
}

std::vector<RowPass> passes_of(const RowProgram& program) {
  const std::span reductions(program.reductions);
  std::vector<RowPass> passes;
  int first = 0;
  for (int end = 1; end <= std::ssize(reductions); ++end) {
    if (end < std::ssize(reductions) && !uses_reduction_from(reductions[end].term, first)) continue;
    passes.push_back(reductions.subspan(first, end - first));
    first = end;
  }
  return passes;
}

RowFormulas::RowFormulas(KernelWriter& writer, const Node& anchor)
    : writer_(&writer),
      anchor_(&anchor),
      program_(row_program_of(writer.body(), anchor)),
      axes_(anchor.attributes["axes"].integers()) {}

FormulaLowering RowFormulas::at(const Point& point) const {
  return {writer_->builder(), [this, point](const Formula::Term& leaf) {
            if (leaf.primitive == Primitive::Reduced) return reduced_[leaf.index];
            if (leaf.primitive == Primitive::Position) return position_of(point);
            const Value operand = anchor_->inputs[leaf.index];
            return writer_->element(operand, broadcast_source(point, writer_->type(operand).shape));
          }};
}

void RowFormulas::finish_row(const Point& row) const {
  Point result = row;
  if (anchor_->type().rank() != std::ssize(row.at)) {
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) result.at.erase(result.at.begin() + *axis);
  }
  writer_->finish_element(*anchor_, result, at(row)(program_.result));
}

Expr RowFormulas::position_of(const Point& point) const {
  Coordinates place;
  Shape shape;
  for (const int64_t axis : axes_) {
    place.push_back(point.at[axis]);
    shape.push_back(writer_->type(anchor_->inputs[0]).shape[axis]);
  }
  return cast(writer_->builder().value(flatten(place, shape)), DType::Int64);
}

}  // namespace spanlight::codegen
