// The filters' points are visited line by line, in this order, so that a missing one follows the three that
// it is computed from. Numbers are stored points, and letters are slots of a buffer.
//
//                 0   1   ∞  -1
//            0    0   1   2   a        a = 2 - 0 - 1, and so on along a line
//            1    3   4   5   b
//            ∞    6   7   8   c
//           -1    d   d   d   d        d = 6 - 0 - 3, and so on down a column
//
// The first register tile of a missing point computes it while it multiplies, and leaves it for the other
// tiles. The channels go in blocks, so that all this stays in the cache.
#include "codegen/schedule/cpu/winograd_completion.h"

#include <numeric>

#include "codegen/loops/operations.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "core/ops/winograd.h"
#include "core/support/text.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kFloatsInLine = 16;
/// Each turn finds anew where to fetch, so there are few.
constexpr int64_t kStepsInTurn = 4;

/// The places along a line or a column of the picture.
constexpr int64_t kZero = 0;
constexpr int64_t kOne = 1;
constexpr int64_t kInfinity = 2;
constexpr int64_t kMinusOne = 3;
constexpr int64_t kSide = 4;
constexpr int64_t kVisits = kSide * kSide;

/// One panel of the filters, in the block that starts at `channel`.
struct Piece {
  Index panel;
  Index channel;
};

ProductShape shape_of_block(ProductShape shape) {
  shape.depth = std::gcd(shape.depth, kChannelsCompletedAtOnce);
  return shape;
}

class CompletionWriter {
 public:
  CompletionWriter(ProgramBuilder& builder, const Product& product, const Target& target)
      : builder_(&builder),
        whole_(&product),
        shape_(shape_of_block(product.shape)),
        blocking_(choose_tiles(shape_, target)),
        slots_(builder.allocate({"completed", AddressSpace::Private, DType::Float32, kSide * elements()})) {
    blocking_.unroll = std::gcd(shape_.depth, kStepsInTurn);
  }

  void write(const Portion& panels) const {
    builder_->describe(cat("Filters: 7 of 16 points are computed from the others, for ", shape_.depth,
                           " channels at a time"));
    builder_->describe(describe_tile(blocking_));
    const auto write_panel = [&](const Index& panel) {
      builder_->loop(0, whole_->shape.depth / shape_.depth, [&](const Index& block) {
        builder_->loop(0, kVisits,
                       [&](const Index& visit) { write_point({panel, block * shape_.depth}, visit); });
      });
    };
    builder_->loop(panels.begin, panels.end, write_panel, panels.most);
  }

 private:
  /// Of a piece at one point.
  int64_t elements() const { return shape_.depth * shape_.panel; }
  int64_t cache_lines() const { return ceil_divide(elements(), kFloatsInLine); }

  Index select_place(Expr condition, const Index& yes, const Index& no) const {
    return as_index(select(condition, builder_->value(yes), builder_->value(no)), {0, kSide - 1});
  }

  Expr is_stored(const Index& line, const Index& place) const {
    return builder_->less(line, kMinusOne) & builder_->less(place, kMinusOne);
  }

  /// Its number among the inputs and the sums, whose lines run 0, 1, -1, infinity.
  Index point_of(const Index& visit) const {
    const auto along = [&](const Index& place) {
      return select_place(builder_->less(place, kInfinity), place, Index(kInfinity + kMinusOne) - place);
    };
    return (along(visit / kSide) * kSide) + along(visit % kSide);
  }

  Index stored_offset(const Piece& piece, const Index& stored) const {
    return whole_->right(stored, 0, piece.channel, piece.panel * shape_.panel);
  }

  Index offset_within(const Piece& piece, const Index& step, const Index& filter) const {
    return (step * shape_.panel) + (filter - (piece.panel * shape_.panel));
  }

  Expr address(const Piece& piece, const Index& line, const Index& place) const {
    const Expr stored = offset(whole_->right_data(), stored_offset(piece, (line * (kSide - 1)) + place));
    return select(is_stored(line, place), stored, offset(slots_, line * elements()));
  }

  void write_point(const Piece& piece, const Index& visit) const {
    const Expr is_missing = !is_stored(visit / kSide, visit % kSide);
    const auto multiply = [&](const Product& product, const Portion& tiles) {
      write_product_block(*builder_, product, blocking_,
                          {point_of(visit), tiles, {blocking_.panels, blocking_.panels, piece.panel}});
    };
    builder_->branch(is_missing, [&] {
      multiply(completing_product(piece, visit), {blocking_.tiles, blocking_.tiles, 0});
    });
    Portion others(blocking_.tiles, 1, 0);
    others.begin = as_index(cast(is_missing, DType::Int64), {0, 1});
    multiply(product_by(address(piece, visit / kSide, visit % kSide), piece, visit), others);
  }

  Product completing_product(const Piece& piece, const Index& visit) const {
    const Index line = visit / kSide;
    const Index place = visit % kSide;
    const Expr is_along_line = builder_->less(line, kMinusOne);
    const auto source = [&](int64_t from) {
      return address(piece, select_place(is_along_line, line, from),
                     select_place(is_along_line, from, place));
    };
    Product product = product_by(source(kInfinity), piece, visit);
    product.decode_right = [this, piece, slot = address(piece, line, place), at_zero = source(kZero),
                            at_one = source(kOne)](Expr at_infinity, const Index& step, const Index& filter,
                                                   Expr) {
      const Index index = offset_within(piece, step, filter);
      const Expr rest = at_infinity - load(at_zero, index);
      const Expr missing = rest - load(at_one, index);
      store(slot, index, missing);
      return missing;
    };
    return product;
  }

  Product product_by(Expr filters, const Piece& piece, const Index& visit) const {
    Product product = *whole_;
    product.shape = shape_;
    product.left = [this, piece](const Index& point, const Index& row, const Index& tap) {
      RowStart start = whole_->left(point, row, tap);
      start.offset += piece.channel;
      return start;
    };
    product.right_data = [filters] { return filters; };
    product.right = [this, piece](const Index&, const Index&, const Index& step, const Index& filter) {
      return offset_within(piece, step, filter);
    };
    product.in_each_turn = [this, piece, visit](const Index& turn, int64_t turns) {
      fetch_next_piece(piece, (visit * turns) + turn, kVisits * turns);
      fetch_point(piece, (visit + 1) % kVisits, turn, turns);
    };
    return product;
  }

  /// Every turn fetches an equal share, so that memory is busy all along. At each stored point, the next
  /// piece lies behind this one.
  void fetch_next_piece(const Piece& piece, const Index& turn, int64_t turns) const {
    const int64_t lines = kIndependentPoints * cache_lines();
    const Index first = turn * lines / turns;
    const Index start =
        stored_offset(piece, first / cache_lines()) + elements() + (first % cache_lines() * kFloatsInLine);
    for (int64_t line = 0; line < ceil_divide(lines, turns); ++line)
      prefetch(whole_->right_data(), start + (line * kFloatsInLine), 2);
  }

  /// Into the first cache level.
  void fetch_point(const Piece& piece, const Index& visit, const Index& turn, int64_t turns) const {
    const Expr start = address(piece, visit / kSide, visit % kSide);
    const int64_t lines = ceil_divide(cache_lines(), turns);
    for (int64_t line = 0; line < lines; ++line) prefetch(start, ((turn * lines) + line) * kFloatsInLine, 1);
  }

  ProgramBuilder* builder_;
  const Product* whole_;
  /// Of one block of channels.
  ProductShape shape_;
  Blocking blocking_;
  Expr slots_;
};

}  // namespace

void write_completed_products(ProgramBuilder& builder, const Product& product, const Target& target,
                              const Portion& panels) {
  CompletionWriter(builder, product, target).write(panels);
}

}  // namespace spanlight::codegen
