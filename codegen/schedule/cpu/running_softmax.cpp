#include "codegen/schedule/cpu/running_softmax.h"

#include <limits>

#include "codegen/loops/math.h"
#include "codegen/loops/operations.h"
#include "codegen/schedule/common/formula_lowering.h"

namespace spanlight::codegen {
namespace {

/// How far a score may lie above the reference. A weight is then at most 55, which float16 holds too.
constexpr double kSlack = 4;

/// It overlooks a NaN, which still reaches the result through its weight.
Expr larger(Expr x, Expr y) { return select(x < y, y, x); }

}  // namespace

Expr no_score(ProgramBuilder& builder) {
  return builder.real(-std::numeric_limits<double>::infinity(), DType::Float32);
}

RunningSoftmax::RunningSoftmax(ProgramBuilder& builder, int64_t rows, int64_t width, int64_t lanes)
    : builder_(&builder),
      width_(width),
      lanes_(lanes),
      vectors_(ceil_divide(width, lanes)),
      rows_(builder.allocate({"running", AddressSpace::Private, DType::Float32, rows * pitch()})) {
  builder.loop(0, rows, [&](const Index& row) {
    for_each_vector([&](const Index& column) { store(sums(row), column, rows_.like(0)); });
    store(sums(row), total_slots(), rows_.like(0));
    store(sums(row), reference_slot(), no_score(builder));
  });
}

Expr RunningSoftmax::sums(const Index& row) const { return offset(rows_, row * pitch()); }

void RunningSoftmax::for_each_vector(const std::function<void(const Index&)>& visit) const {
  builder_->loop(0, vectors_,
                 [&](const Index& vector) { visit((vector * lanes_) + builder_->lane(lanes_)); });
}

Index RunningSoftmax::total_slots() const { return (vectors_ * lanes_) + builder_->lane(lanes_); }

Expr RunningSoftmax::reference_for(const Index& row, Expr scores) const {
  const Expr own = sums(row);
  const Expr before = load(own, reference_slot());
  builder_->branch(any(before.like(kSlack) < scores - before), [&] {
    Expr peak = scores;
    for (int64_t half = scores.lanes() / 2; half > 0; half /= 2) {
      const Expr low = slice(peak, 0, half);
      peak = larger(low, slice(peak, half, half));
    }
    const Expr factor = softmax_weight(before - peak);
    const auto scale = [&](const Index& slots) { store(own, slots, load(own, slots) * factor); };
    for_each_vector(scale);
    scale(total_slots());
    store(own, reference_slot(), peak);
  });
  const Expr after = load(own, reference_slot());
  return select(equal(after, no_score(*builder_)), after.like(0), after);
}

void RunningSoftmax::weigh(const Index& row, const Index& steps, int64_t usual_steps, const Scores& scores,
                           const PutWeights& put) const {
  const Variable peaks(no_score(*builder_), lanes_);
  builder_->loop(
      0, steps, [&](const Index& step) { peaks.set(larger(peaks.get(), scores(step))); }, usual_steps);
  const Expr reference = reference_for(row, peaks.get());
  const Variable total(reference.like(0), lanes_);
  const auto weigh_vector = [&](const Index& step) {
    const Expr weights = softmax_weight(scores(step) - reference);
    put(step, weights);
    total.set(total.get() + weights);
  };
  builder_->loop(0, steps, weigh_vector, usual_steps);
  store(sums(row), total_slots(), load(sums(row), total_slots()) + total.get());
}

void RunningSoftmax::save(const Index& row, Expr place) const {
  const auto copy = [&](const Index& slots) { store(place, slots, load(sums(row), slots)); };
  for_each_vector(copy);
  copy(total_slots());
  copy(reference_slot());
}

void RunningSoftmax::merge(const Index& row, Expr place) const {
  const Expr theirs = load(place, reference_slot());
  const Expr factor = softmax_weight(theirs - reference_for(row, theirs));
  const auto add = [&](const Index& slots) {
    store(sums(row), slots, multiply_add(load(place, slots), factor, load(sums(row), slots)));
  };
  for_each_vector(add);
  add(total_slots());
}

void RunningSoftmax::finish(const Index& row, bool is_safe,
                            const std::function<void(const Index&, Expr, Expr)>& visit) const {
  const Expr total = combine_lanes(Primitive::Add, load(sums(row), total_slots()));
  const Expr share = total.like(1) / total;
  const Expr factor = is_safe ? select(equal(total, total.like(0)), total.like(0), share) : share;
  for_each_vector([&](const Index& column) {
    visit(column, builder_->less(column, width_), load(sums(row), column) * factor);
  });
}

}  // namespace spanlight::codegen
