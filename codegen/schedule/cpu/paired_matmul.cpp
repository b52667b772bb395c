// The schedule of a matmul whose terms go in pairs (core/ops/pairing.h). A first phase copies each left row,
// scaled to the size of the weight, and sums its excess. The product then reads the copy.
#include <algorithm>
#include <cmath>
#include <limits>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/common/formula_lowering.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/short_numbers.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "core/ops/pairing.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kFloatsInLine = 16;
/// Several registers to a step make as many independent sums.
constexpr int64_t kRegistersInStep = 4;
/// A row whose mean square lies beyond this or its inverse is summed plainly.
constexpr double kWidestSquare = 0x1p80;
/// So is one whose mean magnitude, beyond what a single term could give, is a smaller share of its root mean
/// square. A huge term would round into the columns that hardly read it.
constexpr double kLeastEvenness = 1.0 / 32;

/// The power of two that is nearest to the root of a normal float32.
Expr root_in_octaves(Expr square) {
  constexpr int kSignificandBits = 23;
  constexpr int kHalfOfBias = 64;
  const Expr half_exponent = bitcast(square, DType::Int32) >> (kSignificandBits + 1);
  return bitcast((half_exponent + half_exponent.like(kHalfOfBias)) << kSignificandBits, DType::Float32);
}

class PairedMatmulWriter {
 public:
  PairedMatmulWriter(KernelWriter& writer, const Node& anchor, const Target& target)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        left_(writer.type(anchor.inputs[0]).shape),
        parts_{left_.back(), anchor.type().shape.back()},
        along_{.inner = {{std::ssize(left_) - 1, parts_.depth}},
               .lanes = kRegistersInStep * target.lanes(DType::Float32)},
        pitch_((ceil_divide(parts_.depth, kFloatsInLine) + 1) * kFloatsInLine),
        rows_(element_count(left_) / parts_.depth),
        copy_(builder_->add_buffer({"rows", AddressSpace::Temporary, DType::Float32, rows_ * pitch_})) {}

  void write_rows() const {
    builder_->describe("Terms: two thirds of them in pairs, from a scaled copy of the rows");
    builder_->phase(rows_, [&](const Index& row) { write_row(row); });
  }

  Product product() const {
    Product product = matmul_product(*writer_, *anchor_);
    product.shape.is_paired = true;
    product.shape.row_stride = pitch_;
    product.depth_stride = 1;
    product.left_data = [this] { return copy(); };
    product.left = [this](const Index&, const Index& row, const Index&) {
      return RowStart{row * pitch_, builder_->truth(true)};
    };
    product.row_excess = [this](const Index& row) { return load(copy(), excess_place(row)); };
    product.column_excess = [this](const Index& column, Expr mask) {
      return balance(parts_.column_excess() + column, mask);
    };
    product.has_short_finish = false;
    product.finish = [this, finish = product.finish](const Index& batch, const Index& row,
                                                     const Index& column, Expr mask, Expr sum) {
      const Expr of_row = sum * load(copy(), scale_place(row));
      finish(batch, row, column, mask, of_row * balance(parts_.column_scales() + column, mask));
    };
    return product;
  }

 private:
  Expr copy() const { return builder_->address(copy_); }
  Index excess_place(const Index& row) const { return (row * pitch_) + parts_.depth; }
  Index scale_place(const Index& row) const { return excess_place(row) + 1; }
  Expr number(double value) const { return builder_->real(value, DType::Float32); }

  Expr balance(const Index& place, Expr mask) const {
    return writer_->element(anchor_->inputs[2], {{place}, mask});
  }

  /// An element as it was given, and with the scale that was taken from the weight's row.
  std::pair<Expr, Expr> term_at(const Point& point) const {
    const Expr given = select(point.mask, writer_->element(anchor_->inputs[0], point), number(0));
    return {given, select(point.mask, given * balance(point.at.back(), point.mask), number(0))};
  }

  Expr excess_of_copy(const Index& row, const Point& start) const {
    Sweep formers = along_;
    formers.inner.front().extent = std::min(parts_.depth - 1, parts_.pairs() * kPairStep);
    const Variable excesses(number(0), along_.lanes);
    sweep_in_order(*builder_, formers, start, [&](const Point& point, const Index&) {
      const Index place = (row * pitch_) + point.at.back();
      const Expr former = load(copy(), place, point.mask) * balance(parts_.marks() + point.at.back(), point.mask);
      const Expr sums = multiply_add(former, load(copy(), place + 1, point.mask), excesses.get());
      excesses.set(select(point.mask, sums, excesses.get()));
    });
    return combine_lanes(Primitive::Add, excesses.get());
  }

  void write_row(const Index& row) const {
    Coordinates at = unflatten(row, Shape(left_.begin(), left_.end() - 1));
    at.emplace_back(0);
    const Point start = writer_->point(std::move(at));

    const Variable squares(number(0), along_.lanes);
    const Variable magnitudes(number(0), along_.lanes);
    const Variable bits(builder_->integer(0, DType::Int32), along_.lanes);
    sweep_in_order(*builder_, along_, start, [&](const Point& point, const Index&) {
      const auto [given, term] = term_at(point);
      squares.set(multiply_add(term, term, squares.get()));
      magnitudes.set(magnitudes.get() + apply(Opcode::Abs, {term}));
      bits.set(bits.get() | bitcast(given, DType::Int32));
    });
    const auto mean = [&](const Variable& sums) {
      return combine_lanes(Primitive::Add, sums.get()) * number(1.0 / parts_.depth);
    };
    const Expr square = mean(squares);
    const double evenness = kLeastEvenness + (1 / std::sqrt(parts_.depth));
    const Expr is_even = apply(Opcode::Sqrt, {square}) * number(evenness) < mean(magnitudes);
    const Expr is_in_range = (number(1 / kWidestSquare) < square) & (square < number(kWidestSquare));
    const Expr can_pair = is_in_range & is_even & any(are_long(bits.get()));
    const Expr scale = select(can_pair, root_in_octaves(square), number(1));
    const Expr factor = number(1) / scale;

    sweep_in_order(*builder_, along_, start, [&](const Point& point, const Index&) {
      store(copy(), (row * pitch_) + point.at.back(), term_at(point).second * factor, point.mask);
    });
    store(copy(), excess_place(row),
          select(can_pair, excess_of_copy(row, start), number(std::numeric_limits<double>::quiet_NaN())));
    store(copy(), scale_place(row), scale);
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  Shape left_;
  BalanceParts parts_;
  Sweep along_;
  /// A row of the copy ends with a line for its excess and scale, which also keeps rows out of one cache set.
  int64_t pitch_;
  int64_t rows_;
  size_t copy_;
};

}  // namespace

LoopProgram schedule_paired_matmul(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  const PairedMatmulWriter paired(writer, anchor, target);
  paired.write_rows();
  write_product(writer.builder(), paired.product(), target);
  return writer.builder().finish();
}

}  // namespace spanlight::codegen
