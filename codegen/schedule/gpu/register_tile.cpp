#include "codegen/schedule/gpu/register_tile.h"

#include <numeric>

#include "codegen/loops/warps.h"
#include "codegen/schedule/common/storage.h"

namespace spanlight::codegen::gpu {
namespace {

/// For tensor cores, a warp's items stand in so many rows and columns.
constexpr int64_t kWarpRows = 8;
constexpr int64_t kWarpColumns = 4;

/// Visits those of the `kRun` places from `first` on that are below `end`, under as few branches as it can.
void for_each_in_run(ProgramBuilder& builder, const Index& first, int64_t end,
                     const std::function<void(const Index& place, int64_t within)>& visit) {
  const int64_t together = std::gcd(end, kRun);
  for (int64_t start = 0; start < kRun; start += together) {
    if_below(builder, (first + start) / together, end / together, [&](const Index& piece) {
      for (int64_t within = 0; within < together; ++within)
        visit((piece * together) + within, start + within);
    });
  }
}

}  // namespace

int64_t pitch_of(const TileSide& columns, const Arithmetic& arithmetic) {
  return columns.size() + (arithmetic.mma_left ? 2 * kWarpColumns : columns.items);
}

int64_t rows_in_pass(const TileSide& rows, int64_t pitch, int64_t slices, int64_t elements) {
  int64_t count = std::min(rows.per_item, elements / (slices * rows.items * pitch));
  while (count > 0 && rows.per_item % count != 0) --count;
  return count;
}

RegisterTile::RegisterTile(ProgramBuilder& builder, const Arithmetic& arithmetic, const TileSide& rows,
                           const TileSide& columns, const Index& item, int64_t slices)
    : builder_(&builder),
      arithmetic_(arithmetic),
      rows_(rows),
      columns_(columns),
      slices_(slices),
      item_(item),
      slice_(item / (rows.items * columns.items)) {
  // Neighbouring items stand in patches. Without tensor cores, those of 2 × 2 read each run in pairs, which
  // local memory serves in half the time.
  const int64_t height = arithmetic.mma_left ? kWarpRows : 2;
  const int64_t width = arithmetic.mma_left ? kWarpColumns : 2;
  const Index patch = item % (rows.items * columns.items) / (height * width);
  row_place_ = (patch / (columns.items / width) * height) + (item / width % height);
  column_place_ = (patch % (columns.items / width) * width) + (item % width);
  builder.uses(arithmetic.mma_left ? MicroKernel::Mma : MicroKernel::Fma);
  for (int64_t index = 0; index < rows.per_item * columns.per_item; ++index)
    sums_.emplace_back(constant_of(builder, 0, arithmetic.sums), 1);
}

Index RegisterTile::column(int64_t own) const {
  const int64_t together = arithmetic_.mma_left ? 2 : 1;
  return (((own / together * columns_.items) + column_place_) * together) + (own % together);
}

void RegisterTile::multiply(const Slab& left, const Slab& right) const {
  // A slice takes neighbouring runs, whose places then differ by constants.
  const int64_t share = left.depth() / slices_;
  if (arithmetic_.mma_left) {
    for (int64_t chunk = 0; chunk < share / kChunk; ++chunk)
      multiply_chunk(left, right, (slice_ * (share / kChunk)) + chunk);
  } else {
    builder_->unrolled_loop(
        share / kRun, [&](const Index& run) { multiply_run(left, right, (slice_ * (share / kRun)) + run); });
  }
}

void RegisterTile::multiply_run(const Slab& left, const Slab& right, const Index& run) const {
  std::vector<std::vector<Expr>> columns;
  for (int64_t own = 0; own < columns_.per_item; ++own) columns.push_back(right.get_run(column(own), run));
  for (int64_t own_row = 0; own_row < rows_.per_item; ++own_row) {
    const std::vector<Expr> terms = left.get_run(row(own_row), run);
    for (int64_t own = 0; own < columns_.per_item; ++own) {
      Expr total = sum(own_row, own).get();
      for (int64_t step = 0; step < kRun; ++step)
        total = multiply_add(terms[step], columns[own][step], total);
      sum(own_row, own).set(total);
    }
  }
}

/// The order of a sum is free as long as both operands agree on it. So an item reads its words for two
/// instructions as one run, rather than as the scattered ones that their places in the instruction stand for.
void RegisterTile::multiply_chunk(const Slab& left, const Slab& right, const Index& chunk) const {
  const Index run = (item_ % kWarpColumns) + (chunk * (kChunk / kRun));
  const Index line_in_warp = item_ / kWarpColumns % kWarpRows;
  std::vector<std::vector<Expr>> columns;
  for (int64_t own = 0; own < columns_.per_item; own += 2)
    columns.push_back(right.get_run((column(own) / kWarpRows * kWarpRows) + line_in_warp, run));
  for (int64_t top = 0; top < rows_.per_item; top += 2) {
    const std::vector<Expr> upper = left.get_run(row(top), run);
    const std::vector<Expr> lower = left.get_run(row(top + 1), run);
    for (int64_t word = 0; word < kRun; word += 2) {
      for (int64_t own = 0; own < columns_.per_item; own += 2) {
        const std::array sums{sum(top, own), sum(top, own + 1), sum(top + 1, own), sum(top + 1, own + 1)};
        const std::vector<Expr>& words = columns[own / 2];
        const std::array results =
            mma(*arithmetic_.mma_left, {upper[word], lower[word], upper[word + 1], lower[word + 1]},
                {words[word], words[word + 1]}, {sums[0].get(), sums[1].get(), sums[2].get(), sums[3].get()});
        for (size_t index = 0; index < sums.size(); ++index) sums.at(index).set(results.at(index));
      }
    }
  }
}

void RegisterTile::scale_rows(const std::function<Expr(const Index& row)>& factor) const {
  for (int64_t own_row = 0; own_row < rows_.per_item; ++own_row) {
    const Expr by = factor(row(own_row));
    for (int64_t own = 0; own < columns_.per_item; ++own) sum(own_row, own).set(sum(own_row, own).get() * by);
  }
}

void RegisterTile::store_rows(const LocalMemory& memory, int64_t first, int64_t count) const {
  const Index first_line = slice_ * (count * rows_.items);
  for (int64_t own_row = 0; own_row < count; ++own_row) {
    for (int64_t own = 0; own < columns_.per_item; ++own)
      memory.set(((first_line + row(own_row)) * pitch_of(columns_, arithmetic_)) + column(own),
                 sum(first + own_row, own).get());
  }
}

void RegisterTile::finish(const LocalMemory& memory, const Coordinates& corner, const Shape& extents,
                          const Finish& finish) const {
  const int64_t pitch = pitch_of(columns_, arithmetic_);
  const int64_t own_rows = rows_in_pass(rows_, pitch, slices_, memory.elements());
  const int64_t band = own_rows * rows_.items;
  const int64_t runs_in_row = columns_.size() / kRun;
  const int64_t group_size = rows_.items * columns_.items * slices_;
  const auto total_at = [&](const Index& place) {
    Expr total = memory.get(place, arithmetic_.sums);
    for (int64_t slice = 1; slice < slices_; ++slice)
      total = total + memory.get(place + (slice * band * pitch), arithmetic_.sums);
    return total;
  };
  builder_->loop(0, rows_.per_item / own_rows, [&](const Index& pass) {
    for (int64_t first = 0; first < rows_.per_item; first += own_rows)
      builder_->branch(builder_->inside(pass - (first / own_rows), 1),
                       [&] { store_rows(memory, first, own_rows); });
    builder_->barrier();
    builder_->loop(0, ceil_divide(band * runs_in_row, group_size), [&](const Index& turn) {
      if_below(*builder_, (turn * group_size) + item_, band * runs_in_row, [&](const Index& run) {
        const Index row = run / runs_in_row;
        const Index column = run % runs_in_row * kRun;
        if_below(*builder_, corner[0] + (pass * band) + row, extents[0], [&](const Index& in_matrix) {
          for_each_in_run(*builder_, corner[1] + column, extents[1], [&](const Index& place, int64_t within) {
            finish(in_matrix, place, total_at((row * pitch) + column + within));
          });
        });
      });
    });
    if (own_rows < rows_.per_item) builder_->barrier();
  });
}

}  // namespace spanlight::codegen::gpu
