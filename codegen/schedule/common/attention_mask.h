// What the masks of attention do to a score, known without computing it.
#pragma once

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen {

/// The masks are the last ops before the softmax: sums with a value that does not depend on the scores, and
/// choices between the scores and a number.
class AttentionMask {
 public:
  AttentionMask(KernelWriter& writer, const Node& scoring, const Node& softmax);

  bool exists() const { return !masks_.empty(); }
  /// The shape that all the masks broadcast to, with the rank of the scores.
  Shape shape(int64_t rank) const;
  /// What the masks add to the score, or put in its place.
  Expr penalty(const Point& point) const;
  /// Whether the score gets no weight in a row whose largest score so far is `peak`, as long as it is finite.
  Expr hides(const Point& point, Expr peak) const;

 private:
  struct Mask {
    const Node* node = nullptr;
    /// The operand that holds the scores.
    size_t scores = 0;
  };

  Expr penalty_of(const Mask& mask, const Point& point) const;

  KernelWriter* writer_;
  std::vector<Mask> masks_;
};

}  // namespace spanlight::codegen
