#include "codegen/schedule/cpu/paired_tile.h"

#include <cmath>
#include <limits>
#include <utility>

#include "codegen/loops/operations.h"
#include "core/ops/pairing.h"

namespace spanlight::codegen {
namespace {

/// Of the usual size of a sum. It is some 40 times the rounding, so a sum above it has the right sign, and
/// is not meant to be zero. Under one tile in 200 has a smaller one by chance.
constexpr double kDoubtfulShare = 0x1p-16;

}  // namespace

PairedTile::PairedTile(ProgramBuilder& builder, const Product& product, const Blocking& blocking,
                       ProductTile tile, Expr sums, Index first)
    : builder_(&builder),
      product_(&product),
      blocking_(&blocking),
      tile_(std::move(tile)),
      sums_(sums),
      first_(std::move(first)) {}

Index PairedTile::column_of(int64_t vector) const {
  return (tile_.panel * blocking_->panel()) + (vector * blocking_->lanes) + builder_->lane(blocking_->lanes);
}

Expr PairedTile::is_inside(const Index& column) const {
  return builder_->less(column, product_->shape.columns);
}

void PairedTile::for_each_vector(const SumBody& body) const {
  const auto write_row = [&](const Index& row) {
    for (int64_t vector = 0; vector < blocking_->tile_vectors; ++vector) {
      const Index column = column_of(vector);
      body(row, ((row - tile_.rows.begin - tile_.panel) * blocking_->panel()) + column, column,
           is_inside(column));
    }
  };
  builder_->loop(tile_.rows.begin, tile_.rows.end, write_row, tile_.rows.most);
}

Expr PairedTile::can_pair() const {
  Expr is_plain = builder_->truth(false);
  for (int64_t vector = 0; vector < blocking_->tile_vectors; ++vector) {
    const Index column = column_of(vector);
    const Expr excess = product_->column_excess(column, is_inside(column));
    is_plain = is_plain | any(is_inside(column) & equal(excess, excess.like(kPlainColumn)));
  }
  // A NaN in any row reaches their sum.
  Expr of_rows = product_->row_excess(tile_.rows.begin);
  for (int64_t row = 1; row < tile_.rows.most; ++row)
    of_rows = of_rows + product_->row_excess(tile_.rows.begin + row);
  return !(is_plain | is_nan(of_rows));
}

Expr PairedTile::settle() const {
  const Expr least = builder_->real(kDoubtfulShare * std::sqrt(product_->shape.depth), DType::Float32);
  const Variable doubts(builder_->integer(0, DType::Int32), blocking_->lanes);
  for_each_vector([&](const Index& row, const Index& place, const Index& column, Expr mask) {
    const Expr row_excess = product_->row_excess(row);
    const Expr excess = row_excess + product_->column_excess(column, mask);
    const Expr sum = load(sums_, first_ + place) - excess;
    const Expr is_doubtful = mask & !(least < apply(Opcode::Abs, {sum}));
    store(sums_, first_ + place,
          select(is_doubtful, sum.like(std::numeric_limits<double>::quiet_NaN()), sum));
    doubts.set(select(is_doubtful, builder_->integer(1, DType::Int32), doubts.get()));
  });
  return any(differ(doubts.get(), builder_->integer(0, DType::Int32)));
}

void PairedTile::mend(const Index& plain) const {
  for_each_vector([&](const Index&, const Index& place, const Index&, Expr) {
    const Expr sum = load(sums_, first_ + place);
    store(sums_, first_ + place, select(is_nan(sum), load(sums_, plain + place), sum));
  });
}

}  // namespace spanlight::codegen
