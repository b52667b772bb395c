// The building blocks that several families of converters share.
#pragma once

#include <optional>

#include "importer/aten/term.h"

namespace spanlight::aten {

/// As torch.matmul: vectors count as rows or columns, and the leading axes broadcast.
Term matmul(const Term& left, const Term& right);
/// As `matmul`, in the compute type: 16-bit operands stay as they are, and their sums are not rounded.
Term wide_matmul(const Term& left, const Term& right);
/// Marks a contraction of `x` as `wide`, where that differs from a plain one.
Attributes with_wide_result(const Term& x, Attributes attributes = {});
/// `x` times the transposed weight, plus the bias, rounded once.
Term linear(const Term& x, const Term& weight, const std::optional<Term>& bias);
/// Over the last `count` axes.
Term layer_norm(const Term& x, int64_t count, const std::optional<Term>& weight,
                const std::optional<Term>& bias, double epsilon);
/// `name` is softmax or log_softmax. With `safe`, a row of only -inf gives zeros.
Term softmax(OpName name, const Term& x, int64_t axis, bool safe = false);
Term log_sigmoid(const Term& x);
/// The vector norm of any order.
Term norm(const Term& x, double order, const Axes& axes, bool keep);
/// The diagonal as the last axis.
Term diagonal(const Term& x, int64_t offset, int64_t first, int64_t second);
/// Int64 [rows, columns]: how far each element lies above the main diagonal.
Term diagonal_offsets(Builder& builder, int64_t rows, int64_t columns);
/// Int64 [count, taps]: the position that each tap of each window reads.
Term window_positions(Builder& builder, int64_t count, int64_t stride, int64_t taps, int64_t dilation);
/// Index tensors for consecutive axes, as gather and scatter take them.
struct Picks {
  std::vector<Term> indices;
  int64_t axis = 0;
  bool wrap = false;
};

/// As the IR's op of the same name.
Term scatter(const Term& x, const Term& updates, const Picks& picks, const std::string& combine);
/// As `scatter`, but an element that several updates meet in is rounded only after the last.
Term wide_scatter(const Term& x, const Term& updates, const Picks& picks, const std::string& combine);
/// Each element `count` times along one axis.
Term repeat_each(const Term& x, int64_t axis, int64_t count);

}  // namespace spanlight::aten
