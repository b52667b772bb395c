// The schedule of a product whose terms go in pairs (core/ops/pairing.h). A first phase copies each left row,
// scaled to the size of the weight, and sums its excess. The product then reads the copy.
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

class PairedProductWriter {
 public:
  PairedProductWriter(KernelWriter& writer, const Node& anchor, const Target& target)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        plain_(anchor.is("conv2d") ? convolution_product(writer, anchor) : matmul_product(writer, anchor)),
        parts_(balance_parts(writer.type(anchor.inputs[1]).shape)),
        lanes_(kRegistersInStep * target.lanes(DType::Float32)),
        pitch_((ceil_divide(parts_.depth, kFloatsInLine) + 1) * kFloatsInLine),
        copy_(builder_->add_buffer(
            {"rows", AddressSpace::Temporary, DType::Float32, plain_.shape.rows * pitch_})) {}

  void write_rows() const {
    builder_->describe("Terms: two thirds of them in pairs, from a scaled copy of the rows");
    builder_->phase(plain_.shape.rows, [&](const Index& row) { write_row(row); });
  }

  Product product() const {
    Product product = plain_;
    if (plain_.shape.taps > 1) {
      product.right = [this](const Index& batch, const Index&, const Index& step, const Index& column) {
        return plain_.right(batch, step / plain_.shape.depth, step % plain_.shape.depth, column);
      };
    }
    product.shape.taps = product.taps_in_line = 1;
    product.shape.depth = parts_.depth;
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
  using TermVisit = std::function<void(const Index& place, Expr mask, Expr given, Expr term)>;

  Expr copy() const { return builder_->address(copy_); }
  Index excess_place(const Index& row) const { return (row * pitch_) + parts_.depth; }
  Index scale_place(const Index& row) const { return excess_place(row) + 1; }
  Expr number(double value) const { return builder_->real(value, DType::Float32); }

  Expr balance(const Index& place, Expr mask) const {
    return writer_->element(anchor_->inputs.back(), {{place}, mask});
  }

  void for_each_vector(int64_t count, const std::function<void(const Index& step, Expr mask)>& visit) const {
    sweep_in_order(*builder_, {.inner = {{0, count}}, .lanes = lanes_}, writer_->point(Coordinates(1)),
                   [&](const Point& point, const Index&) { visit(point.at[0], point.mask); });
  }

  /// Visits a row's elements as they were given, and with the scales that were taken from the weight's rows.
  void for_each_term(const Index& row, const TermVisit& visit) const {
    builder_->loop(0, plain_.shape.taps, [&](const Index& tap) {
      const RowStart start = plain_.left(0, row, tap);
      for_each_vector(plain_.shape.depth, [&](const Index& step, Expr mask) {
        const Expr is_given = mask & start.is_inside;
        const Expr loaded = load(plain_.left_data(), start.offset + (step * plain_.depth_stride), is_given);
        const Expr given = select(is_given, loaded, number(0));
        const Index place = (tap * plain_.shape.depth) + step;
        visit(place, mask, given, select(mask, given * balance(place, mask), number(0)));
      });
    });
  }

  void write_row(const Index& row) const {
    const Variable squares(number(0), lanes_);
    const Variable magnitudes(number(0), lanes_);
    const Variable bits(builder_->integer(0, DType::Int32), lanes_);
    // Reading the copy back would wait for its stores, which miss the cache.
    const Expr terms = builder_->allocate({"terms", AddressSpace::Private, DType::Float32, parts_.depth + 1});
    store(terms, parts_.depth, number(0));
    for_each_term(row, [&](const Index& place, Expr mask, Expr given, Expr term) {
      store(terms, place, term, mask);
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

    const Variable excesses(number(0), lanes_);
    for_each_vector(parts_.depth, [&](const Index& place, Expr mask) {
      const Expr term = load(terms, place, mask);
      store(copy(), (row * pitch_) + place, term * factor, mask);
      const Expr former = term * balance(parts_.marks() + place, mask);
      excesses.set(
          select(mask, multiply_add(former, load(terms, place + 1, mask), excesses.get()), excesses.get()));
    });
    const Expr excess = combine_lanes(Primitive::Add, excesses.get()) * (factor * factor);
    store(copy(), excess_place(row),
          select(can_pair, excess, number(std::numeric_limits<double>::quiet_NaN())));
    store(copy(), scale_place(row), scale);
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  Product plain_;
  BalanceParts parts_;
  int64_t lanes_;
  /// A row of the copy ends with a line for its excess and scale, which also keeps rows out of one cache set.
  int64_t pitch_;
  size_t copy_;
};

}  // namespace

LoopProgram schedule_paired_product(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  const PairedProductWriter paired(writer, anchor, target);
  paired.write_rows();
  write_product(writer.builder(), paired.product(), target);
  return writer.builder().finish();
}

}  // namespace spanlight::codegen
