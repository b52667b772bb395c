// The schedule of gather_matmul. A first phase sorts the rows by the matrix that they pick, and cuts them
// into batches of one matrix each. A task then multiplies a batch by some of that matrix's panels, so a
// matrix that no row picks is never read.
//
// How many rows a batch has is known only at run time. So there is code for a few heights of register tile,
// and a batch takes the lowest with which it needs no more tiles than with the tallest.
#include <algorithm>
#include <map>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/picked_rows.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/tiled_product.h"

namespace spanlight::codegen {
namespace {

/// So many rows hide the time that their matrix takes to come from memory.
constexpr int64_t kRowsInBatch = 192;
constexpr int64_t kTasksPerThread = 8;
/// Partial sums should stay in the cache.
constexpr int64_t kMostPartialSumBytes = int64_t{128} * 1024;

/// The rows in the order of their picks, and where each batch lies in that order.
class Batches {
 public:
  Batches(KernelWriter& writer, const Node& anchor, int64_t places)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        rows_(anchor.type().shape[0]),
        matrices_(writer.type(anchor.inputs[1]).shape[0]),
        places_(places),
        most_(std::min(rows_, std::min(rows_, matrices_) + ((rows_ - 1) / places))),
        order_(table("order", rows_)),
        starts_(table("starts", most_)),
        sizes_(table("sizes", most_)) {}

  /// How many there can be. Those that a run does not need are empty.
  int64_t most() const { return most_; }
  Index start(const Index& batch) const { return entry(starts_, batch, rows_ - 1); }
  Index size(const Index& batch) const { return entry(sizes_, batch, places_); }
  Index row(const Index& place) const { return entry(order_, place, rows_ - 1); }

  /// Adds the phase that fills the tables, by a counting sort.
  void write() const {
    const size_t next_places = table("next", matrices_);
    const auto count_pick = [&](const Index& row) {
      const Index matrix = pick_of(*writer_, *anchor_, row);
      const Index earlier = entry(next_places, matrix, rows_);
      set(next_places, matrix, earlier + 1);
      return earlier;
    };
    builder_->phase(1, [&](const Index& /*task*/) {
      clear(next_places, matrices_);
      clear(starts_, most_);
      clear(sizes_, most_);
      builder_->loop(0, rows_, count_pick);
      const Variable rows_done(builder_->integer(0), 1);
      const Variable batches_done(builder_->integer(0), 1);
      builder_->loop(0, matrices_, [&](const Index& matrix) {
        const Index first_row = as_index(rows_done.get(), {0, rows_});
        const Index first_batch = as_index(batches_done.get(), {0, most_});
        const Index rows = entry(next_places, matrix, rows_);
        const Index batches = (rows + places_ - 1) / places_;
        builder_->loop(0, batches, [&](const Index& batch) {
          set(starts_, first_batch + batch, first_row + (batch * places_));
          set(sizes_, first_batch + batch, builder_->minimum(rows - (batch * places_), places_));
        });
        set(next_places, matrix, first_row);
        rows_done.set(builder_->value(first_row + rows));
        batches_done.set(builder_->value(first_batch + batches));
      });
      builder_->loop(0, rows_, [&](const Index& row) { set(order_, count_pick(row), row); });
    });
  }

 private:
  size_t table(std::string name, int64_t entries) const {
    return builder_->add_buffer({std::move(name), AddressSpace::Temporary, DType::Int64, entries});
  }
  Index entry(size_t table, const Index& index, int64_t greatest) const {
    return as_index(load(builder_->address(table), index), {0, greatest});
  }
  void set(size_t table, const Index& index, const Index& value) const {
    store(builder_->address(table), index, builder_->value(value));
  }
  void clear(size_t table, int64_t entries) const {
    builder_->loop(0, entries, [&](const Index& index) { set(table, index, 0); });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  int64_t rows_;
  int64_t matrices_;
  int64_t places_;
  int64_t most_;
  size_t order_;
  size_t starts_;
  size_t sizes_;
};

class GatherProductWriter {
 public:
  GatherProductWriter(KernelWriter& writer, const Node& anchor, const Target& target)
      : writer_(&writer), builder_(&writer.builder()), anchor_(&anchor), target_(&target) {
    const int64_t rows = anchor.type().shape[0];
    likely_batches_ = std::min(rows, writer.type(anchor.inputs[1]).shape[0]);
    likely_rows_ = ceil_divide(rows, likely_batches_);
    shape_ = picked_product(writer, anchor, likely_batches_, std::min(rows, kRowsInBatch), {}).shape;
    tallest_ = choose_tiles(shape_, target);
    // A pass over a panel leaves room in the second-level cache for the next one and for the rows.
    const int64_t panel_bytes = shape_.right_bytes(shape_.depth * tallest_.panel());
    if (tallest_.tiles > 1 && tallest_.micro_kernel != MicroKernel::Amx)
      passes_ = std::max<int64_t>(1, ceil_divide(panel_bytes, target.l2_bytes / 8));
  }

  void write() const {
    const Batches batches(*writer_, *anchor_, shape_.rows);
    batches.write();
    const int64_t blocks = column_blocks();
    builder_->describe(cat("Schedule: a matrix product for each batch of up to ", shape_.rows,
                           " rows that pick the same matrix of ", shape_.depth, " × ", shape_.columns));
    builder_->describe(cat("Tasks: up to ", batches.most(), " batches × ", blocks, " blocks of columns"));
    builder_->describe(describe_tile(tallest_));
    builder_->describe(cat("Passes over the sum: ", passes_));
    // The empty batches come last, so each thread's tasks go through all batches.
    builder_->phase(blocks * batches.most(), [&](const Index& task) {
      const Index batch = task % batches.most();
      const Index start = batches.start(batch);
      const Index size = batches.size(batch);
      Index matrix = pick_of(*writer_, *anchor_, batches.row(start));
      const PickedRows rows{
          .matrix = [matrix](const Index&) { return matrix; },
          .row = [&](const Index&,
                     const Index& place) { return batches.row(start + builder_->minimum(place, size - 1)); },
          .has_row = [&](const Index&, const Index& place) { return builder_->less(place, size); }};
      builder_->branch(builder_->less(0, size),
                       [&] { write_batch(rows, size, {tallest_.panels, blocks, task / batches.most()}); });
    });
  }

 private:
  int64_t column_blocks() const {
    const int64_t sum_bytes = shape_.rows * tallest_.panels * tallest_.panel() * size_of(shape_.sum_dtype);
    const int64_t for_cache = passes_ > 1 ? ceil_divide(sum_bytes, kMostPartialSumBytes) : 1;
    const int64_t batches = likely_batches_ * ceil_divide(likely_rows_, shape_.rows);
    const int64_t for_threads = ceil_divide(target_->threads * kTasksPerThread, batches);
    return std::min(tallest_.panels, std::max(for_cache, for_threads));
  }

  /// For each height of tile that has code, the most tiles that a batch takes of it.
  std::map<int64_t, int64_t> tiles_by_height() const {
    const int64_t tallest = tallest_.tile_rows;
    const Shape heights{1, ceil_divide(tallest, 3), ceil_divide(2 * tallest, 3), tallest};
    std::map<int64_t, int64_t> most_tiles;
    for (int64_t size = 1; size <= shape_.rows; ++size) {
      const int64_t tiles = ceil_divide(size, tallest);
      most_tiles[*std::ranges::lower_bound(heights, ceil_divide(size, tiles))] = tiles;
    }
    return most_tiles;
  }

  void write_batch(const PickedRows& rows, const Index& size, const Portion& panels) const {
    const Index tiles = (size + tallest_.tile_rows - 1) / tallest_.tile_rows;
    Expr is_done = builder_->truth(false);
    for (const auto& entry : tiles_by_height()) {
      const int64_t height = entry.first;
      const int64_t most_tiles = entry.second;
      const Expr fits = !builder_->less(tiles * height, size);
      builder_->branch(fits & !is_done, [&] { write_tiles(rows, height, tiles, most_tiles, panels); });
      is_done = fits;
    }
  }

  void write_tiles(const PickedRows& rows, int64_t height, const Index& count, int64_t most_tiles,
                   const Portion& panels) const {
    Product product = picked_product(*writer_, *anchor_, likely_batches_, height, rows);
    Blocking blocking = choose_tiles(product.shape, *target_);
    product.shape.rows = most_tiles * height;
    blocking.tile_rows = height;
    blocking.tiles = most_tiles;
    blocking.depth_blocks = passes_;
    blocking.streams = true;
    // The tiles of a block share the fetching ahead, and a batch is likely to have only some of them.
    const int64_t likely_tiles = std::min(most_tiles, ceil_divide(likely_rows_, tallest_.tile_rows));
    blocking.row_blocks = most_tiles / likely_tiles;
    Portion tiles(most_tiles, 1, 0);
    if (most_tiles > 1) tiles.end = count;
    tiles.least = likely_tiles;
    write_product_block(*builder_, product, blocking, {0, tiles, panels, 0, panels.end});
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  const Target* target_;
  /// How many matrices are picked, and by how many rows each, where the picks are spread evenly.
  int64_t likely_batches_ = 1;
  int64_t likely_rows_ = 1;
  /// Of a full batch.
  ProductShape shape_;
  Blocking tallest_;
  /// The same for every height, so that a row's sums do not depend on how many others pick its matrix.
  int64_t passes_ = 1;
};

}  // namespace

LoopProgram schedule_gather_matmul(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  if (anchor.type().elements() > 0) GatherProductWriter(writer, anchor, target).write();
  return writer.builder().finish();
}

}  // namespace spanlight::codegen
