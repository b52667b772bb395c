// An online softmax: rows of attention that take their keys a block at a time.
//
// A row keeps a reference score, the total of its weights in each lane, and the weighted sum of its values.
// Weights are relative to the reference, which is the peak of some block so far. Only a block with a much
// higher peak replaces it, and first scales down the totals and the sums. So most blocks combine no lanes.
#pragma once

#include <functional>

#include "codegen/loops/builder.h"

namespace spanlight::codegen {

class RunningSoftmax {
 public:
  /// The vector of scores numbered `step`, with -inf where there is no key.
  using Scores = std::function<Expr(const Index& step)>;
  using PutWeights = std::function<void(const Index& step, Expr weights)>;

  /// Starts `rows` rows of `width` sums in the task's own memory, before any key.
  RunningSoftmax(ProgramBuilder& builder, int64_t rows, int64_t width, int64_t lanes);

  /// Turns a block's scores into weights. The caller then adds their weighted values to `sums`.
  void weigh(const Index& row, const Index& steps, int64_t usual_steps, const Scores& scores,
             const PutWeights& put) const;
  /// The address of a row's sums. They fill whole vectors.
  Expr sums(const Index& row) const;

  /// A row's elements in memory, for `save` and `merge`.
  int64_t pitch() const { return (vectors_ + 2) * lanes_; }
  void save(const Index& row, Expr place) const;
  /// Takes in a row that was saved over other keys.
  void merge(const Index& row, Expr place) const;

  /// Visits each vector of the row's result. With `is_safe`, a row that saw no key gives 0 and not NaN.
  void finish(const Index& row, bool is_safe,
              const std::function<void(const Index& column, Expr mask, Expr result)>& visit) const;

 private:
  /// Raises the row's reference if one of `scores` is far above it, and gives what weights are relative to.
  Expr reference_for(const Index& row, Expr scores) const;
  void for_each_vector(const std::function<void(const Index& column)>& visit) const;
  Index total_slots() const;
  Index reference_slot() const { return (vectors_ + 1) * lanes_; }

  ProgramBuilder* builder_;
  int64_t width_;
  int64_t lanes_;
  int64_t vectors_;
  Expr rows_;
};

/// The score of a key that is not there.
Expr no_score(ProgramBuilder& builder);

}  // namespace spanlight::codegen
