// A tile is loaded from rows that lie evenly apart, which those of a convolution do not. So a task first
// copies its left rows, with all their taps and their padding. The right operand's panels are rows of words
// already.
//
// Four tiles of sums take the products of two left tiles and two right ones, so each load serves two
// instructions:
//
//                 right 0   right 1
//       left 0  [ sums 0  | sums 1 ]      up to 32 rows by 32 columns; a wider panel takes two turns
//       left 1  [ sums 2  | sums 3 ]
//
// Sums reach the vector registers only through memory, where the epilogue finds them.
#include "codegen/schedule/cpu/amx_product.h"

#include <algorithm>

#include "codegen/loops/operations.h"
#include "codegen/loops/tiles.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kSide = TileRegisters::kSide;
constexpr int64_t kCacheLineBytes = 64;

size_t sums_tile(int64_t down, int64_t across) { return static_cast<size_t>((2 * down) + across); }
size_t left_tile(int64_t down) { return static_cast<size_t>(4 + down); }
size_t right_tile(int64_t across) { return static_cast<size_t>(6 + across); }

std::array<TileRegisters::Extent, TileRegisters::kCount> extents_for(const Blocking& blocking,
                                                                     int64_t words) {
  std::array<TileRegisters::Extent, TileRegisters::kCount> extents{};
  for (int64_t down = 0; down * kSide < blocking.tile_rows; ++down) {
    const int64_t rows = std::min(kSide, blocking.tile_rows - (down * kSide));
    extents.at(left_tile(down)) = {rows, words};
    extents.at(sums_tile(down, 0)) = extents.at(sums_tile(down, 1)) = {rows, kSide};
  }
  extents.at(right_tile(0)) = extents.at(right_tile(1)) = {words, kSide};
  return extents;
}

class AmxWriter {
 public:
  AmxWriter(ProgramBuilder& builder, const Product& product, const Blocking& blocking,
            const ProductBlock& block)
      : builder_(&builder),
        product_(&product),
        block_(&block),
        shape_(product.shape),
        blocking_(blocking),
        line_(kCacheLineBytes / size_of(shape_.left_dtype)),
        // An odd number of lines spreads a tile's rows over the sets of the cache.
        pitch_(((ceil_divide(shape_.taps * shape_.depth, line_) / 2 * 2) + 1) * line_),
        left_(builder.allocate({"left", AddressSpace::Private, product.left_data().dtype(),
                                block.tiles.most * blocking.tile_rows * pitch_})),
        sums_(builder.allocate(
            {"sums", AddressSpace::Private, shape_.sum_dtype, blocking.tile_rows * blocking.panel()})),
        registers_(builder, extents_for(blocking, blocking.unroll / shape_.interleave),
                   blocking.emulates_amx) {}

  void write() const {
    builder_->uses(MicroKernel::Amx);
    for_each(block_->tiles, [&](const Index& tile) { copy_left(tile); });
    for_each(block_->panels, [&](const Index& panel) {
      for_each(block_->tiles, [&](const Index& tile) {
        for (int64_t column = 0; column < blocking_.panel(); column += 2 * kSide)
          multiply(tile, panel, column);
        finish_stored_tile(*builder_, *product_, blocking_, {block_->batch, rows_of(tile), panel}, sums_, 0);
      });
    });
    registers_.release();
  }

 private:
  void for_each(const Portion& share, const ProgramBuilder::LoopBody& body) const {
    builder_->loop(share.begin, share.end, body, share.most);
  }

  Portion rows_of(const Index& tile) const { return {shape_.rows, blocking_.tiles, tile}; }

  Index copy_of(const Index& tile, const Index& row) const {
    return (((tile - block_->tiles.begin) * blocking_.tile_rows) + row) * pitch_;
  }

  /// The last tile is a full one, so a short one that is copied in full stays within the operand.
  void copy_left(const Index& tile) const {
    const Expr padding =
        builder_->allocate({"zeros", AddressSpace::Zeros, left_.dtype(), shape_.depth, product_->padding});
    builder_->loop(0, blocking_.tile_rows, [&](const Index& row) {
      builder_->loop(0, shape_.taps, [&](const Index& tap) {
        const auto [start, is_inside] = product_->left(block_->batch, rows_of(tile).begin + row, tap);
        const Expr source = select(is_inside, offset(product_->left_data(), start), padding);
        const auto copy_line = [&](const Index& line, int64_t count) {
          const Index element = (line * line_) + builder_->lane(line_, count);
          const Expr mask = builder_->less(builder_->lane(line_), count);
          store(left_, copy_of(tile, row) + (tap * shape_.depth) + element, load(source, element, mask),
                mask);
        };
        builder_->loop(0, shape_.depth / line_, [&](const Index& line) { copy_line(line, line_); });
        if (shape_.depth % line_ != 0) copy_line(shape_.depth / line_, shape_.depth % line_);
      });
    });
  }

  /// Leaves the sums of a tile's rows and up to 32 of a panel's columns, from `column` on, in `sums_`.
  void multiply(const Index& tile, const Index& panel, int64_t column) const {
    const int64_t downs = ceil_divide(blocking_.tile_rows, kSide);
    const int64_t acrosses = std::min<int64_t>(2, (blocking_.panel() - column) / kSide);
    for (int64_t down = 0; down < downs; ++down) {
      for (int64_t across = 0; across < acrosses; ++across) registers_.zero(sums_tile(down, across));
    }
    // A panel's taps follow one another, so a step may reach from one into the next.
    const Index right = product_->right(block_->batch, 0, 0, (panel * blocking_.panel()) + column);
    builder_->loop(0, shape_.taps * shape_.depth / blocking_.unroll, [&](const Index& turn) {
      const Index step = turn * blocking_.unroll;
      if (blocking_.streams && column == 0) fetch_ahead(tile, right, turn);
      for (int64_t down = 0; down < downs; ++down) {
        registers_.load(left_tile(down), left_, copy_of(tile, down * kSide) + step, pitch_);
        for (int64_t across = 0; across < acrosses; ++across) {
          const Index words = right + (step * blocking_.panel()) + (across * kSide * shape_.interleave);
          if (down == 0)
            registers_.load(right_tile(across), product_->right_data(), words,
                            blocking_.panel() * shape_.interleave);
          registers_.dot(sums_tile(down, across), left_tile(down), right_tile(across), shape_.sum_dtype);
        }
      }
    });
    for (int64_t down = 0; down < downs; ++down) {
      for (int64_t across = 0; across < acrosses; ++across)
        registers_.store(sums_tile(down, across), sums_,
                         (down * kSide * blocking_.panel()) + column + (across * kSide), blocking_.panel());
    }
  }

  /// The tiles of a task take turns to fetch the panel after the one at `right`.
  void fetch_ahead(const Index& tile, const Index& right, const Index& turn) const {
    const int64_t turns = shape_.taps * shape_.depth / blocking_.unroll;
    const int64_t lines =
        ceil_divide(blocking_.unroll * blocking_.panel(), line_ * std::max<int64_t>(1, block_->tiles.least));
    const Index next_panel = right + (turns * blocking_.unroll * blocking_.panel());
    const Index done = (((tile - block_->tiles.begin) * turns) + turn) * lines;
    for (int64_t line = 0; line < lines; ++line)
      prefetch(product_->right_data(), next_panel + ((done + line) * line_), 2);
  }

  ProgramBuilder* builder_;
  const Product* product_;
  const ProductBlock* block_;
  ProductShape shape_;
  Blocking blocking_;
  /// Elements in a cache line, and from one copied row to the next.
  int64_t line_;
  int64_t pitch_;
  Expr left_;
  Expr sums_;
  TileRegisters registers_;
};

}  // namespace

void write_amx_block(ProgramBuilder& builder, const Product& product, const Blocking& blocking,
                     const ProductBlock& block) {
  AmxWriter(builder, product, blocking, block).write();
}

}  // namespace spanlight::codegen
