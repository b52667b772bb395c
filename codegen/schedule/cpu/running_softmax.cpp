#include "codegen/schedule/cpu/running_softmax.h"

#include <limits>

#include "codegen/loops/math.h"
#include "codegen/loops/operations.h"
#include "codegen/schedule/common/formula_lowering.h"

namespace spanlight::codegen {
namespace {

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
    store(sums(row), peak_slot(), no_score(builder));
    store(sums(row), total_slot(), rows_.like(0));
  });
}

Expr RunningSoftmax::sums(const Index& row) const { return offset(rows_, row * pitch()); }

void RunningSoftmax::for_each_vector(const std::function<void(const Index&)>& visit) const {
  builder_->loop(0, vectors_,
                 [&](const Index& vector) { visit((vector * lanes_) + builder_->lane(lanes_)); });
}

Expr RunningSoftmax::raise_peak(const Index& row, Expr peak) const {
  const Expr own = sums(row);
  const Expr before = load(own, peak_slot());
  builder_->branch(before < peak, [&] {
    const Expr factor = softmax_weight(before - peak);
    for_each_vector([&](const Index& column) { store(own, column, load(own, column) * factor); });
    store(own, total_slot(), load(own, total_slot()) * factor);
    store(own, peak_slot(), peak);
  });
  const Expr after = larger(before, peak);
  return select(equal(after, no_score(*builder_)), after.like(0), after);
}

void RunningSoftmax::weigh(const Index& row, const Index& steps, int64_t usual_steps, const Scores& scores,
                           const PutWeights& put) const {
  const Variable peaks(no_score(*builder_), lanes_);
  builder_->loop(
      0, steps, [&](const Index& step) { peaks.set(larger(peaks.get(), scores(step))); }, usual_steps);
  Expr peak = peaks.get();
  for (int64_t half = lanes_ / 2; half > 0; half /= 2) {
    const Expr low = slice(peak, 0, half);
    peak = larger(low, slice(peak, half, half));
  }
  const Expr reference = raise_peak(row, peak);
  const Variable total(peak.like(0), lanes_);
  const auto weigh_vector = [&](const Index& step) {
    const Expr weights = softmax_weight(scores(step) - reference);
    put(step, weights);
    total.set(total.get() + weights);
  };
  builder_->loop(0, steps, weigh_vector, usual_steps);
  store(sums(row), total_slot(), load(sums(row), total_slot()) + combine_lanes(Primitive::Add, total.get()));
}

void RunningSoftmax::save(const Index& row, Expr place) const {
  for_each_vector([&](const Index& column) { store(place, column, load(sums(row), column)); });
  for (const Index& slot : {peak_slot(), total_slot()}) store(place, slot, load(sums(row), slot));
}

void RunningSoftmax::merge(const Index& row, Expr place) const {
  const Expr peak = load(place, peak_slot());
  const Expr factor = softmax_weight(peak - raise_peak(row, peak));
  const auto add = [&](const Index& slot) {
    store(sums(row), slot, multiply_add(load(place, slot), factor, load(sums(row), slot)));
  };
  for_each_vector(add);
  add(total_slot());
}

void RunningSoftmax::finish(const Index& row, bool is_safe,
                            const std::function<void(const Index&, Expr, Expr)>& visit) const {
  const Expr total = load(sums(row), total_slot());
  const Expr share = total.like(1) / total;
  const Expr factor = is_safe ? select(equal(total, total.like(0)), total.like(0), share) : share;
  for_each_vector([&](const Index& column) {
    visit(column, builder_->less(column, width_), load(sums(row), column) * factor);
  });
}

}  // namespace spanlight::codegen
