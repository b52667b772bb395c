#include "codegen/schedule/product.h"

#include <algorithm>

#include "codegen/loops/operations.h"
#include "codegen/schedule/storage.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kCacheLineBytes = 64;
/// How early a row of the panel is fetched from the second cache level into the first.
constexpr int64_t kStepsAhead = 4;
/// Short tiles get code of their own where computing them in full would waste more than one row in so many.
constexpr int64_t kRowsPerWastedRow = 64;

/// Part number `part` of `total` things in `parts` near-equal parts.
struct Share {
  Share(int64_t total, int64_t parts, const Index& part)
      : begin(part * total / parts), end((part + 1) * total / parts), most(ceil_divide(total, parts)) {}

  Index begin;
  Index end;
  int64_t most;
};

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
};

class ProductWriter {
 public:
  ProductWriter(KernelWriter& writer, const Node& anchor, const Product& product, const Target& target)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        product_(&product),
        shape_(product.shape),
        blocking_(choose_blocking(shape_, target)) {}

  void write() {
    const Shape tasks{shape_.batches, blocking_.row_blocks, blocking_.column_blocks};
    builder_->stage(element_count(tasks), [&](const Index& task) {
      const Coordinates digits = unflatten(task, tasks);
      write_task(digits[0], {blocking_.tiles, blocking_.row_blocks, digits[1]},
                 {blocking_.panels, blocking_.column_blocks, digits[2]});
    });
  }

 private:
  void for_each(const Share& share, const ProgramBuilder::LoopBody& body) const {
    builder_->loop(share.begin, share.end, body, share.most);
  }

  Share taps_of(const Index& pass) const {
    return {shape_.taps, blocking_.tap_blocks, pass / blocking_.depth_blocks};
  }
  Share turns_of(const Index& pass) const {
    return {shape_.depth / blocking_.unroll, blocking_.depth_blocks, pass % blocking_.depth_blocks};
  }
  Share rows_of(const Index& tile) const { return {shape_.rows, blocking_.tiles, tile}; }

  /// Two loops where a pass has all taps, so that none is found by dividing.
  void for_each_tap(const Index& pass, const ProgramBuilder::LoopBody& body) const {
    const int64_t width = blocking_.tap_blocks == 1 ? product_->taps_in_line : 1;
    const Share taps = taps_of(pass);
    builder_->loop(
        taps.begin / width, taps.end / width,
        [&](const Index& line) {
          builder_->loop(0, width, [&](const Index& place) { body((line * width) + place); });
        },
        taps.most / width);
  }

  int64_t tile_elements() const { return blocking_.tile_rows * blocking_.panel(); }
  Index lane_of(int64_t vector) const { return builder_->lane(blocking_.lanes) + (vector * blocking_.lanes); }

  Index right_offset(const Index& batch, const Index& tap, const Index& step, const Index& column) const {
    return offset_of(writer_->type(anchor_->inputs[1]), product_->right(batch, tap, step, column));
  }

  void write_task(const Index& batch, const Share& tiles, const Share& panels) {
    const bool keeps_sums = blocking_.passes() > 1;
    const int64_t slots = keeps_sums ? tiles.most * panels.most : 1;
    sums_ = builder_->allocate(
        {"sums", AddressSpace::Private, compute_type(shape_.dtype), slots * tile_elements()});
    const DType stored = writer_->address(anchor_->inputs[0]).dtype();
    zeros_ = builder_->allocate({"zeros", AddressSpace::Zeros, stored, shape_.depth});
    if (blocking_.finishes_rows()) {
      for_each(tiles, [&](const Index& tile) {
        for_each(panels,
                 [&](const Index& panel) { write_tile({.batch = batch, .panel = panel, .tile = tile}); });
      });
      return;
    }
    builder_->loop(0, blocking_.passes(), [&](const Index& pass) {
      for_each(panels, [&](const Index& panel) {
        const Index upcoming = upcoming_piece(batch, pass, panel, panels);
        for_each(tiles, [&](const Index& tile) {
          const Index tile_in_task = tile - tiles.begin;
          const Index slot = keeps_sums ? ((panel - panels.begin) * tiles.most) + tile_in_task : 0;
          write_tile({batch, pass, panel, tile, tile_in_task, slot * tile_elements(), upcoming});
        });
      });
    });
  }

  /// The next panel in this pass, else the first in the next pass, else the first of the next task.
  Index upcoming_piece(const Index& batch, const Index& pass, const Index& panel, const Share& panels) const {
    const auto start = [&](const Index& of_pass, const Index& of_panel) {
      return builder_->value(right_offset(batch, taps_of(of_pass).begin,
                                          turns_of(of_pass).begin * blocking_.unroll,
                                          of_panel * blocking_.panel()));
    };
    const Expr next_task = start(0, shape_.batches > 1 ? panels.end : panels.end % blocking_.panels);
    const Expr next_pass =
        select(builder_->less(pass + 1, blocking_.passes()), start(pass + 1, panels.begin), next_task);
    const Expr next = select(builder_->less(panel + 1, panels.end), start(pass, panel + 1), next_pass);
    return as_index(next, {0, writer_->type(anchor_->inputs[1]).bytes()});
  }

  void write_tile(const Position& position) {
    const Share rows = rows_of(position.tile);
    const int64_t wasted = (blocking_.tiles * blocking_.tile_rows) - shape_.rows;
    // The last tile is a full one, so a short one that is computed in full stays within the operand.
    const Expr is_short = wasted * kRowsPerWastedRow > shape_.rows
                              ? builder_->less(rows.end - rows.begin, blocking_.tile_rows)
                              : builder_->truth(false);
    builder_->branch(
        is_short, [&] { write_sums(position, blocking_.tile_rows - 1); },
        [&] { write_sums(position, blocking_.tile_rows); });
    builder_->branch(builder_->less(blocking_.passes() - 2, position.pass), [&] {
      builder_->branch(
          builder_->less(position.panel, shape_.columns / blocking_.panel()),
          [&] { write_epilogue(position, position.panel); },
          [&] { write_epilogue(position, blocking_.panels - 1); });
    });
  }

  /// Adds one pass to the sums of `count` rows, in registers, and leaves them in the scratch buffer.
  void write_sums(const Position& position, int64_t count) {
    std::vector<Variable> sums;
    for (int64_t index = 0; index < count * blocking_.tile_vectors; ++index)
      sums.emplace_back(sums_.like(0), blocking_.lanes);

    const Expr are_plain = product_->are_plain ? product_->are_plain(rows_of(position.tile).begin, count)
                                               : builder_->truth(false);
    builder_->branch(
        are_plain, [&] { write_taps(position, sums, true); }, [&] { write_taps(position, sums, false); });
    // Each pass starts from zero, which also keeps the rounding error of a long sum small.
    const auto save = [&](bool adds) {
      for (size_t index = 0; index < sums.size(); ++index) {
        const Index place = position.slot + lane_of(index);
        const Expr sum = sums[index].get();
        store(sums_, place, adds ? sum + load(sums_, place) : sum);
      }
    };
    builder_->branch(builder_->less(0, position.pass), [&] { save(true); }, [&] { save(false); });
  }

  /// The start of a left row, and whether it is the operand's rather than zeros.
  struct Row {
    Expr address;
    Expr is_inside;
  };

  Row left_row(const Position& position, const Index& tap, int64_t row, bool is_plain) {
    const Expr left = writer_->address(anchor_->inputs[0]);
    const Index first = rows_of(position.tile).begin;
    if (is_plain) {
      return {
          offset(left, product_->left(position.batch, first, tap).offset + (row * product_->plain_stride)),
          builder_->truth(true)};
    }
    const auto [start, is_inside] = product_->left(position.batch, first + row, tap);
    if (is_inside.always()) return {offset(left, start), is_inside};

    return {select(is_inside, offset(left, start), zeros_), is_inside};
  }

  Expr left_element(const Row& row, const Index& step) const {
    Index place = step * product_->depth_stride;
    if (product_->depth_stride != 1 && !row.is_inside.always()) {
      place = as_index(select(row.is_inside, builder_->value(place), builder_->integer(0)),
                       {0, place.range().high});
    }
    return widen(load(row.address, place), shape_.dtype);
  }

  void write_taps(const Position& position, const std::vector<Variable>& sums, bool is_plain) {
    for_each_tap(position.pass, [&](const Index& tap) {
      std::vector<Row> rows;
      for (int64_t row = 0; row < std::ssize(sums) / blocking_.tile_vectors; ++row)
        rows.push_back(left_row(position, tap, row, is_plain));
      for_each(turns_of(position.pass), [&](const Index& turn) {
        if (blocking_.streams) fetch_ahead(position, tap, turn);
        for (int64_t step = 0; step < blocking_.unroll; ++step)
          write_step(position, tap, (turn * blocking_.unroll) + step, rows, sums);
      });
    });
  }

  void write_step(const Position& position, const Index& tap, const Index& step, const std::vector<Row>& rows,
                  const std::vector<Variable>& sums) const {
    const Index ahead =
        right_offset(position.batch, tap, step + kStepsAhead, position.panel * blocking_.panel());
    fetch_right(ahead, blocking_.panel(), 1);
    std::vector<Expr> right;
    for (int64_t vector = 0; vector < blocking_.tile_vectors; ++vector) {
      const Index column = (position.panel * blocking_.panel()) + lane_of(vector);
      const Expr mask =
          shape_.panel == blocking_.panel() ? builder_->truth(true) : builder_->less(column, shape_.columns);
      right.push_back(widen(
          load(writer_->address(anchor_->inputs[1]), right_offset(position.batch, tap, step, column), mask),
          shape_.dtype));
    }
    auto sum = sums.begin();
    for (const Row& row : rows) {
      const Expr left = left_element(row, step);
      for (const Expr vector : right) {
        sum->set(multiply_add(left, vector, sum->get()));
        ++sum;
      }
    }
  }

  /// The tiles of a task take turns to fetch the upcoming piece, so that memory works evenly and all along.
  void fetch_ahead(const Position& position, const Index& tap, const Index& turn) const {
    const Share taps = taps_of(position.pass);
    const Share turns = turns_of(position.pass);
    const int64_t per_turn = ceil_divide(blocking_.unroll * blocking_.panel(),
                                         std::max<int64_t>(1, blocking_.tiles / blocking_.row_blocks));
    const Index done =
        (((position.tile_in_task * taps.most) + tap - taps.begin) * turns.most) + turn - turns.begin;
    fetch_right(position.upcoming + (done * per_turn), per_turn, 2);
  }

  void fetch_right(const Index& start, int64_t elements, int cache_level) const {
    for (int64_t element = 0; element < elements; element += kCacheLineBytes / size_of(shape_.dtype)) {
      prefetch(writer_->address(anchor_->inputs[1]), start + element, cache_level);
    }
  }

  /// A loop over the rows, so that a long epilogue is not repeated for each.
  void write_epilogue(const Position& position, const Index& panel) const {
    const Share rows = rows_of(position.tile);
    for_each(rows, [&](const Index& row) {
      for (int64_t vector = 0; vector < blocking_.tile_vectors; ++vector) {
        const Index column = (panel * blocking_.panel()) + lane_of(vector);
        const Expr mask =
            panel.is_constant() ? builder_->less(column, shape_.columns) : builder_->truth(true);
        if (mask.never()) break;
        const Point point{product_->result(position.batch, row, column), mask};
        Expr sum = load(sums_, position.slot + ((row - rows.begin) * blocking_.panel()) + lane_of(vector));
        if (anchor_->inputs.size() > 2)
          sum = sum + writer_->element(anchor_->inputs[2], {{point.at[1]}, mask});
        writer_->finish_element(*anchor_, point, sum);
      }
    });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  const Product* product_;
  ProductShape shape_;
  Blocking blocking_;
  Expr sums_;
  Expr zeros_;
};

}  // namespace

void write_product(KernelWriter& writer, const Node& anchor, const Product& product, const Target& target) {
  ProductWriter(writer, anchor, product, target).write();
}

}  // namespace spanlight::codegen
