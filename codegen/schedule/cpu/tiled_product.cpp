#include "codegen/schedule/cpu/tiled_product.h"

#include <algorithm>
#include <limits>
#include <span>

#include "codegen/loops/dot.h"
#include "codegen/loops/operations.h"
#include "codegen/schedule/cpu/amx_product.h"
#include "codegen/schedule/cpu/paired_tile.h"
#include "core/support/error.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kCacheLineBytes = 64;
/// How early a row of the panel is fetched from the second cache level into the first.
constexpr int64_t kStepsAhead = 4;
/// How early a product of one tile fetches from memory.
constexpr int64_t kElementsAhead = 1024;
/// A column of taps with no more steps is one turn of a loop.
constexpr int64_t kMostUnrolledSteps = 24;
/// Short tiles get code of their own where computing them in full would waste more than one row in so many.
constexpr int64_t kRowsPerWastedRow = 64;
/// So does the last panel, where more than one vector in so many would be padding.
constexpr int64_t kVectorsPerWastedVector = 20;
/// A shorter tap is over as soon as a mispredicted branch around it.
constexpr int64_t kDepthWorthSkipping = 64;

/// Where the loops around a tile stand.
struct Position {
  Index batch;
  Index pass;
  Index panel;
  Index tile;
  /// The tile's number within its task.
  Index tile_in_task;
  /// Where its sums lie in the scratch buffer.
  Index slot;
  /// The offset of the piece of the right operand that is needed after this one.
  Index upcoming;
  /// Whether this pass over it pairs terms.
  bool pairs = false;
  /// The vectors at the end of the panel that hold only padding, and whose sums are left at zero.
  int64_t idle_vectors = 0;
};

class ProductWriter {
 public:
  ProductWriter(ProgramBuilder& builder, const Product& product, const Blocking& blocking,
                const ProductBlock& block)
      : builder_(&builder), product_(&product), block_(&block), shape_(product.shape), blocking_(blocking) {}

  void write() {
    const Index& batch = block_->batch;
    const Portion& tiles = block_->tiles;
    const Portion& panels = block_->panels;
    const bool keeps_sums = blocking_.passes() > 1;
    const int64_t slots = keeps_sums ? tiles.most * panels.most : 1;
    spare_slot_ = slots * tile_elements();
    sums_ = builder_->allocate({"sums", AddressSpace::Private, shape_.sum_dtype,
                                spare_slot_ + (shape_.is_paired ? tile_elements() : 0)});
    zeros_ = builder_->allocate(
        {"zeros", AddressSpace::Zeros, product_->left_data().dtype(), shape_.depth, product_->padding});
    builder_->uses(blocking_.micro_kernel);
    if (blocking_.finishes_rows()) {
      for_each(tiles, [&](const Index& tile) {
        for_each(panels,
                 [&](const Index& panel) { write_tile({.batch = batch, .panel = panel, .tile = tile}); });
      });
      return;
    }
    builder_->loop(0, blocking_.passes(), [&](const Index& pass) {
      for_each(panels, [&](const Index& panel) {
        const Index upcoming = upcoming_piece(pass, panel);
        for_each(tiles, [&](const Index& tile) {
          const Index tile_in_task = tile - tiles.begin;
          const Index slot = keeps_sums ? ((panel - panels.begin) * tiles.most) + tile_in_task : 0;
          write_tile({batch, pass, panel, tile, tile_in_task, slot * tile_elements(), upcoming});
        });
      });
    });
  }

 private:
  void for_each(const Portion& share, const ProgramBuilder::LoopBody& body) const {
    builder_->loop(share.begin, share.end, body, share.most);
  }

  Portion taps_of(const Index& pass) const {
    return {shape_.taps, blocking_.tap_blocks, pass / blocking_.depth_blocks};
  }
  Portion turns_of(const Index& pass) const {
    return {shape_.depth / blocking_.unroll, blocking_.depth_blocks, pass % blocking_.depth_blocks};
  }
  Portion turns_of_part(const Index& pass, const Index& part) const {
    const int64_t parts = blocking_.sum_parts;
    return {shape_.depth / blocking_.unroll, blocking_.depth_blocks * parts,
            (pass % blocking_.depth_blocks * parts) + part};
  }
  Portion rows_of(const Index& tile) const { return {shape_.rows, blocking_.tiles, tile}; }

  /// Two loops where a pass has all taps, so that none is found by dividing.
  void for_each_tap(const Index& pass, const ProgramBuilder::LoopBody& body) const {
    const int64_t width = blocking_.tap_blocks == 1 ? product_->taps_in_line : 1;
    const Portion taps = taps_of(pass);
    const int64_t lines = taps.most / width;
    if (width > 1 && lines * shape_.depth <= kMostUnrolledSteps * shape_.interleave) {
      // Unrolled along a line instead, neighbouring rows would share loads, and spill registers to keep them.
      return builder_->loop(0, width, [&](const Index& place) {
        for (int64_t line = 0; line < lines; ++line) body(place + (line * width));
      });
    }
    builder_->loop(
        taps.begin / width, taps.end / width,
        [&](const Index& line) {
          builder_->loop(0, width, [&](const Index& place) { body((line * width) + place); });
        },
        lines);
  }

  int64_t tile_elements() const { return blocking_.tile_rows * blocking_.panel(); }
  Index lane_of(int64_t vector) const { return builder_->lane(blocking_.lanes) + (vector * blocking_.lanes); }

  /// The next panel in this pass, else the first in the next pass, else the first of the next block.
  Index upcoming_piece(const Index& pass, const Index& panel) const {
    const Portion& panels = block_->panels;
    const auto start = [&](const Index& batch, const Index& of_pass, const Index& of_panel) {
      return builder_->value(product_->right(batch, taps_of(of_pass).begin,
                                             turns_of(of_pass).begin * blocking_.unroll,
                                             of_panel * blocking_.panel()));
    };
    const Expr next_block = start(block_->next_batch, 0, block_->next_panel);
    const Expr next_pass = select(builder_->less(pass + 1, blocking_.passes()),
                                  start(block_->batch, pass + 1, panels.begin), next_block);
    const Expr next =
        select(builder_->less(panel + 1, panels.end), start(block_->batch, pass, panel + 1), next_pass);
    return as_index(next, {0, std::numeric_limits<int64_t>::max() / kCacheLineBytes});
  }

  /// Whether the sums go from their registers straight to `finish`.
  bool finishes_registers() const {
    return product_->has_short_finish && blocking_.passes() == 1 && shape_.columns % blocking_.panel() == 0;
  }

  bool has_short_code() const {
    return ((blocking_.tiles * blocking_.tile_rows) - shape_.rows) * kRowsPerWastedRow > shape_.rows;
  }

  Expr is_last_pass(const Position& position) const {
    return builder_->less(blocking_.passes() - 2, position.pass);
  }

  void write_tile(const Position& position) {
    shape_.is_paired ? write_paired_pass(position) : write_plain_pass(position);
    if (finishes_registers()) return;
    builder_->branch(is_last_pass(position), [&] {
      finish_stored_tile(*builder_, *product_, blocking_,
                         {position.batch, rows_of(position.tile), position.panel}, sums_, position.slot);
    });
  }

  void write_plain_pass(const Position& position) {
    const int64_t vectors = blocking_.panels * blocking_.tile_vectors;
    Position narrow = position;
    narrow.idle_vectors = vectors - ceil_divide(shape_.columns, blocking_.lanes);
    // A tile of a single vector gains nothing, since loading its left elements takes as long as before.
    const bool has_narrow_code = narrow.idle_vectors * kVectorsPerWastedVector > vectors &&
                                 blocking_.tile_vectors - narrow.idle_vectors > 1;
    builder_->branch(
        has_narrow_code ? builder_->less(blocking_.panels - 2, position.panel) : builder_->truth(false),
        [&] { write_pass(narrow); }, [&] { write_pass(position); });
  }

  /// One piece of plain code serves this pass of a tile that cannot pair, and all passes of one in doubt.
  void write_paired_pass(const Position& position) {
    const PairedTile tile(*builder_, *product_, blocking_,
                          {position.batch, rows_of(position.tile), position.panel}, sums_, position.slot);
    const Expr pairs = tile.can_pair();
    const Variable is_in_doubt(builder_->truth(false), 1);
    builder_->branch(pairs, [&] {
      Position paired = position;
      paired.pairs = true;
      write_pass(paired);
      builder_->branch(is_last_pass(position), [&] { is_in_doubt.set(tile.settle()); });
    });
    builder_->branch(is_in_doubt.get() | !pairs, [&] {
      const auto if_paired = [&](int64_t value, const Index& otherwise, int64_t most) {
        return as_index(select(pairs, builder_->integer(value), builder_->value(otherwise)), {0, most});
      };
      const int64_t passes = blocking_.passes();
      Position plain = position;
      plain.slot = if_paired(spare_slot_, position.slot, spare_slot_);
      builder_->loop(if_paired(0, position.pass, passes - 1), if_paired(passes, position.pass + 1, passes),
                     [&](const Index& pass) {
                       plain.pass = pass;
                       write_sums(plain, blocking_.tile_rows);
                     });
      builder_->branch(pairs, [&] { tile.mend(spare_slot_); });
    });
  }

  void write_pass(const Position& position) {
    const Portion rows = rows_of(position.tile);
    // The last tile is a full one, so a short one that is computed in full stays within the operand.
    const Expr is_short = has_short_code() ? builder_->less(rows.end - rows.begin, blocking_.tile_rows)
                                           : builder_->truth(false);
    builder_->branch(
        is_short, [&] { write_sums(position, blocking_.tile_rows - 1); },
        [&] { write_sums(position, blocking_.tile_rows); });
  }

  /// Adds one pass to the sums of `count` rows, and finishes them or leaves them in the scratch buffer.
  void write_sums(const Position& position, int64_t count) {
    const int64_t parts = blocking_.sum_parts;
    builder_->loop(0, parts, [&](const Index& part) {
      std::vector<Variable> sums;
      for (int64_t index = 0; index < count * blocking_.tile_vectors; ++index)
        sums.emplace_back(sums_.like(0), blocking_.lanes);
      write_taps(position, part, sums);
      // Each pass and part starts from zero, which keeps the rounding error of a long sum small.
      const auto add_saved = [&] {
        for (size_t index = 0; index < sums.size(); ++index)
          sums[index].set(sums[index].get() + load(sums_, position.slot + lane_of(index)));
      };
      const auto save = [&] {
        for (size_t index = 0; index < sums.size(); ++index)
          store(sums_, position.slot + lane_of(index), sums[index].get());
      };
      builder_->branch(builder_->less(0, position.pass + part), add_saved);
      builder_->branch(
          finishes_registers() ? builder_->less(parts - 2, part) : builder_->truth(false),
          [&] { finish_registers(position, sums); }, save);
    });
  }

  /// The extra row of a short tile that is computed in full may be another task's.
  void finish_registers(const Position& position, const std::vector<Variable>& sums) const {
    const Portion rows = rows_of(position.tile);
    const int64_t count = std::ssize(sums) / blocking_.tile_vectors;
    for (int64_t row = 0; row < count; ++row) {
      const bool may_be_extra = row == shape_.rows / blocking_.tiles && !has_short_code();
      builder_->branch(
          may_be_extra ? builder_->less(rows.begin + row, rows.end) : builder_->truth(true), [&] {
            for (int64_t vector = 0; vector < blocking_.tile_vectors; ++vector) {
              product_->finish(position.batch, rows.begin + row,
                               (position.panel * blocking_.panel()) + lane_of(vector), builder_->truth(true),
                               sums[(row * blocking_.tile_vectors) + vector].get());
            }
          });
    }
  }

  /// The start of a left row, and whether it is the operand's rather than zeros.
  struct Row {
    Expr address;
    Expr is_inside;
  };

  Row left_row(const Position& position, const Index& tap, int64_t row) {
    const Expr left = product_->left_data();
    const auto [start, is_inside] = product_->left(position.batch, rows_of(position.tile).begin + row, tap);
    if (is_inside.always()) return {offset(left, start), is_inside};

    return {select(is_inside, offset(left, start), zeros_), is_inside};
  }

  Expr left_element(const Row& row, const Index& step) const {
    if (shape_.interleave > 1) return load_words(row.address, step, 1);
    Index place = step * product_->depth_stride;
    if (product_->depth_stride != 1 && !row.is_inside.always()) {
      place = as_index(select(row.is_inside, builder_->value(place), builder_->integer(0)),
                       {0, place.range().high});
    }
    return decode_left(shape_, load(row.address, place));
  }

  /// False where all rows of a tile read zeros of the padding, as at the top and bottom of a small image.
  Expr has_terms(const std::vector<Row>& rows) const {
    Expr has_any = builder_->truth(true);
    if (rows.front().is_inside.always() || product_->padding != 0 || shape_.depth < kDepthWorthSkipping)
      return has_any;
    has_any = rows.front().is_inside;
    for (const Row& row : std::span(rows).subspan(1)) has_any = has_any | row.is_inside;
    return has_any;
  }

  void write_taps(const Position& position, const Index& part, const std::vector<Variable>& sums) {
    for_each_tap(position.pass, [&](const Index& tap) {
      std::vector<Row> rows;
      for (int64_t row = 0; row < std::ssize(sums) / blocking_.tile_vectors; ++row)
        rows.push_back(left_row(position, tap, row));
      builder_->branch(has_terms(rows), [&] {
        for_each(turns_of_part(position.pass, part), [&](const Index& turn) {
          if (blocking_.streams) fetch_ahead(position, tap, turn);
          if (const int64_t turns = shape_.depth / blocking_.unroll; product_->in_each_turn)
            product_->in_each_turn((position.tile * turns) + turn, blocking_.tiles * turns);
          if (position.pairs) write_pair(position, turn * blocking_.unroll, rows, sums);
          for (int64_t step = position.pairs ? 2 : 0; step < blocking_.unroll; step += shape_.interleave)
            write_step(position, tap, (turn * blocking_.unroll) + step, rows, sums);
        });
        if (const int64_t left_over = shape_.depth % blocking_.unroll; left_over > 0) {
          builder_->branch(is_last_pass(position), [&] {
            for (int64_t step = shape_.depth - left_over; step < shape_.depth; ++step)
              write_step(position, tap, step, rows, sums);
          });
        }
      });
    });
  }

  void write_step(const Position& position, const Index& tap, const Index& step, const std::vector<Row>& rows,
                  const std::vector<Variable>& sums) const {
    const Index first_column = position.panel * blocking_.panel();
    const int64_t steps_in_word = shape_.interleave * shape_.codes_in_word;
    if (blocking_.fetches_steps && step % steps_in_word == 0) {
      fetch_right(product_->right(position.batch, tap, step + (kStepsAhead * steps_in_word), first_column),
                  shape_.interleave * blocking_.panel(), 1);
    }
    const std::vector<Expr> right = right_row(position, tap, step);
    auto sum = sums.begin();
    for (const Row& row : rows) {
      const Expr left = left_element(row, step);
      for (const Expr vector : right) {
        sum->set(shape_.interleave > 1 ? dot_words(blocking_.micro_kernel, sum->get(), left, vector)
                                       : multiply_add(left, vector, sum->get()));
        if (blocking_.pins_sums) pin({sum->get(), vector});
        ++sum;
      }
      sum += position.idle_vectors;
    }
  }

  /// Two steps with one multiplication for each sum.
  void write_pair(const Position& position, const Index& step, const std::vector<Row>& rows,
                  const std::vector<Variable>& sums) const {
    const std::vector<Expr> former = right_row(position, 0, step);
    const std::vector<Expr> latter = right_row(position, 0, step + 1);
    auto sum = sums.begin();
    for (const Row& row : rows) {
      const Expr first = left_element(row, step);
      const Expr second = left_element(row, step + 1);
      for (size_t vector = 0; vector < former.size(); ++vector, ++sum) {
        const Expr one = first + latter[vector];
        const Expr other = second + former[vector];
        sum->set(multiply_add(one, other, sum->get()));
        // While its factors live, a sum cannot wander into the register of one.
        if (blocking_.pins_sums) pin({sum->get(), one, other});
      }
    }
  }

  std::vector<Expr> right_row(const Position& position, const Index& tap, const Index& step) const {
    const Index first_column = position.panel * blocking_.panel();
    std::vector<Expr> right;
    for (int64_t vector = 0; vector < blocking_.tile_vectors - position.idle_vectors; ++vector)
      right.push_back(right_vector(position.batch, tap, step, first_column + (vector * blocking_.lanes)));
    return right;
  }

  /// Elements in the dtype of the sums, or words of interleaved ones.
  Expr right_vector(const Index& batch, const Index& tap, const Index& step,
                    const Index& first_column) const {
    const Index column = first_column + builder_->lane(blocking_.lanes);
    const Expr mask =
        shape_.panel == blocking_.panel() ? builder_->truth(true) : builder_->less(column, shape_.columns);
    if (shape_.interleave == 1) return load_right(*product_, batch, tap, step, column, mask);
    return load_words(product_->right_data(), product_->right(batch, tap, step, first_column),
                      blocking_.lanes, mask);
  }

  /// The tiles of a task take turns to fetch the upcoming piece, so that memory works evenly and all along.
  /// A single tile would then wait for two pieces at once, and so looks only a little ahead in its own.
  void fetch_ahead(const Position& position, const Index& tap, const Index& turn) const {
    const int64_t in_turn = blocking_.unroll * blocking_.panel() / shape_.codes_in_word;
    if (blocking_.tiles == 1) {
      const Index place =
          product_->right(position.batch, tap, turn * blocking_.unroll, position.panel * blocking_.panel());
      return fetch_right(place + kElementsAhead, in_turn, 1);
    }
    const Portion taps = taps_of(position.pass);
    const Portion turns = turns_of(position.pass);
    const int64_t per_turn =
        ceil_divide(in_turn, std::max<int64_t>(1, blocking_.tiles / blocking_.row_blocks));
    const Index done =
        (((position.tile_in_task * taps.most) + tap - taps.begin) * turns.most) + turn - turns.begin;
    // On Zen 5, pairs measure 2% faster with the nearer level, and plain sums no different.
    fetch_right(position.upcoming + (done * per_turn), per_turn, shape_.is_paired ? 1 : 2);
  }

  /// `elements` counts those of the buffer, which are words where it holds packed codes.
  void fetch_right(const Index& start, int64_t elements, int cache_level) const {
    for (int64_t element = 0; element < elements;
         element += kCacheLineBytes / size_of(product_->right_data().dtype())) {
      prefetch(product_->right_data(), start + element, cache_level);
    }
  }

  ProgramBuilder* builder_;
  const Product* product_;
  const ProductBlock* block_;
  ProductShape shape_;
  Blocking blocking_;
  Expr sums_;
  /// With pairs, `sums_` has room here for one more tile.
  int64_t spare_slot_ = 0;
  Expr zeros_;
};

}  // namespace

void drop_extra_row(ProgramBuilder& builder, const Portion& rows, Product& product) {
  product.finish = [&builder, rows, finish = product.finish](const Index& batch, const Index& row,
                                                             const Index& column, Expr mask, Expr sum) {
    const bool is_own = row.range().high < rows.least;
    builder.branch(is_own ? builder.truth(true) : builder.less(rows.begin + row, rows.end),
                   [&] { finish(batch, row, column, mask, sum); });
  };
}

void write_product(ProgramBuilder& builder, const Product& product, const Target& target) {
  const ProductShape& shape = product.shape;
  const Blocking blocking = choose_blocking(builder, shape, target);
  const Shape tasks{shape.batches, blocking.row_blocks, blocking.column_blocks};
  builder.describe(cat(
      "Schedule: ", shape.batches > 1 ? cat(shape.batches, " matrix products") : "a matrix product", " of ",
      shape.rows, " × ", shape.taps * shape.depth, " by ", shape.taps * shape.depth, " × ", shape.columns));
  builder.describe(cat("Tasks: ", element_count(tasks), ", from ", blocking.row_blocks, " × ",
                       blocking.column_blocks, " blocks of rows and columns"));
  builder.describe(describe_tile(blocking));
  builder.describe(cat("Passes over the sum: ", blocking.passes()));
  builder.describe(
      cat("Right operand: ", blocking.streams ? "fetched ahead from memory" : "stays in the cache"));
  builder.phase(element_count(tasks), [&](const Index& task) {
    const Coordinates digits = unflatten(task, tasks);
    const Portion panels(blocking.panels, blocking.column_blocks, digits[2]);
    // Past the last panel of a batch lies the first of the next.
    write_product_block(builder, product, blocking,
                        {digits[0],
                         {blocking.tiles, blocking.row_blocks, digits[1]},
                         panels,
                         digits[0],
                         shape.batches > 1 ? panels.end : panels.end % blocking.panels});
  });
}

void write_product_in_task(ProgramBuilder& builder, const Product& product, const Target& target) {
  const ProductShape& shape = product.shape;
  Blocking blocking = choose_tiles(shape, target);
  blocking.streams = shape.right_bytes(shape.taps * shape.depth * shape.columns) > target.l2_bytes / 2;
  builder.describe(describe_tile(blocking));
  write_product_block(builder, product, blocking, {0, {blocking.tiles, 1, 0}, {blocking.panels, 1, 0}});
}

void write_product_block(ProgramBuilder& builder, const Product& product, const Blocking& blocking,
                         const ProductBlock& block) {
  const ProductShape& shape = product.shape;
  require(shape.interleave == 1 || (product.depth_stride == 1 &&
                                    (shape.panel == blocking.panel() || shape.panel == shape.columns)),
          "The operands of ", builder.program().name, " are not laid out in words");
  if (blocking.micro_kernel == MicroKernel::Amx) return write_amx_block(builder, product, blocking, block);
  ProductWriter(builder, product, blocking, block).write();
}

}  // namespace spanlight::codegen
