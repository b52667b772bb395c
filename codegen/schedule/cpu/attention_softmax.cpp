// A row takes three passes, each of which waits for the total of the one before. So short rows go in groups,
// a pass at a time, and the processor works on the next row while it waits.
#include "codegen/schedule/cpu/attention_softmax.h"

#include <algorithm>
#include <limits>

#include "codegen/loops/math.h"
#include "codegen/loops/operations.h"
#include "codegen/schedule/common/formula_lowering.h"
#include "codegen/schedule/common/storage.h"
#include "codegen/schedule/common/sweep.h"

namespace spanlight::codegen {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();

/// Several registers to a step make as many independent chains of instructions.
Sweep sweep_along(const TensorType& scores, const Target& target) {
  constexpr int64_t kMostRegisters = 4;
  const int64_t keys = scores.shape.back();
  int64_t lanes = target.lanes(scores.dtype);
  for (int64_t registers = 1; registers < kMostRegisters && keys >= 4 * lanes; registers *= 2) lanes *= 2;
  return {.inner = {{scores.rank() - 1, keys}}, .lanes = lanes};
}

class SoftmaxWriter {
 public:
  SoftmaxWriter(KernelWriter& writer, const Node& softmax, int64_t rows, const Target& target)
      : writer_(&writer),
        builder_(&writer.builder()),
        softmax_(&softmax),
        target_(&target),
        along_(sweep_along(writer.type(softmax.inputs[0]), target)),
        pitch_(along_.steps() * along_.lanes),
        dtype_(compute_type(softmax.type().dtype)),
        group_(std::clamp<int64_t>(target.l1_bytes / 4 / (pitch_ * size_of(dtype_)), 1, rows)),
        weights_(builder_->allocate({"weights", AddressSpace::Private, dtype_, group_ * pitch_})),
        totals_(builder_->allocate({"totals", AddressSpace::Private, dtype_, group_})) {}

  void write(const Point& first, int64_t rows) const {
    builder_->loop(0, ceil_divide(rows, group_), [&](const Index& group) {
      const Index begin = group * group_;
      for (const auto pass : {&SoftmaxWriter::find_peak, &SoftmaxWriter::weigh, &SoftmaxWriter::normalise}) {
        const auto write_row = [&](const Index& row) {
          Point start = first;
          start.at.end()[-2] += row;
          (this->*pass)(start, row - begin);
        };
        builder_->loop(begin, builder_->minimum(begin + group_, rows), write_row, group_);
      }
    });
  }

 private:
  Expr score(const Point& point) const { return writer_->element(softmax_->inputs[0], point); }
  Expr number(double value) const { return builder_->real(value, dtype_); }
  bool is_safe() const { return softmax_->attributes["safe"].flag(); }

  Index slots(const Index& row, const Index& step) const {
    return (row * pitch_) + (step * along_.lanes) + builder_->lane(along_.lanes);
  }

  /// The peak overlooks a NaN, which still reaches every weight through their sum.
  void find_peak(const Point& start, const Index& row) const {
    const auto larger = [](Expr x, Expr y) { return select(x < y, y, x); };
    const Variable peaks(number(kMasked), along_.lanes);
    sweep_in_order(*builder_, along_, start, [&](const Point& point, const Index&) {
      peaks.set(larger(peaks.get(), select(point.mask, score(point), number(kMasked))));
    });
    Expr peak = peaks.get();
    for (int64_t half = along_.lanes / 2; half > 0; half /= 2) {
      const Expr low = slice(peak, 0, half);
      peak = larger(low, slice(peak, half, half));
    }
    store(totals_, row, is_safe() ? select(equal(peak, number(kMasked)), number(0), peak) : peak);
  }

  void weigh(const Point& start, const Index& row) const {
    const Expr peak = load(totals_, row);
    const Variable sums(number(0), along_.lanes);
    sweep_in_order(*builder_, along_, start, [&](const Point& point, const Index& step) {
      const Expr weight = select(point.mask, softmax_weight(score(point) - peak), number(0));
      store(weights_, slots(row, step), weight);
      sums.set(sums.get() + weight);
    });
    const Expr sum = combine_lanes(Primitive::Add, sums.get());
    const Expr share = number(1) / sum;
    store(totals_, row, is_safe() ? select(equal(sum, number(0)), number(0), share) : share);
  }

  void normalise(const Point& start, const Index& row) const {
    const Expr share = load(totals_, row);
    sweep_in_order(*builder_, along_, start, [&](const Point& point, const Index& step) {
      finish_weights(*writer_, *softmax_, point, load(weights_, slots(row, step)) * share, *target_);
    });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* softmax_;
  const Target* target_;
  Sweep along_;
  /// The elements in a row of `weights_`.
  int64_t pitch_;
  DType dtype_;
  /// The rows in a group.
  int64_t group_;
  Expr weights_;
  /// For each row its peak, and later the reciprocal of its sum.
  Expr totals_;
};

}  // namespace

void write_attention_softmax(KernelWriter& writer, const Node& softmax, const Point& first, int64_t rows,
                             const Target& target) {
  SoftmaxWriter(writer, softmax, rows, target).write(first, rows);
}

void finish_weights(KernelWriter& writer, const Node& softmax, const Point& point, Expr weights,
                    const Target& target) {
  const Node& stored = writer.body().producer(writer.output());
  const bool is_only_rounded = stored.is("cast") && stored.inputs[0] == softmax.value();
  // The processor rounds in one instruction for nine. That takes a subnormal as zero, but so does its
  // product.
  if (target.has_avx512_bf16 && is_only_rounded && stored.type().dtype == DType::BFloat16 &&
      weights.dtype() == DType::Float32) {
    weights = widen(bitcast(cast(weights, DType::BFloat16), DType::Int16), DType::BFloat16);
  }
  writer.finish_element(softmax, point, weights);
}

}  // namespace spanlight::codegen
