#include "codegen/schedule/cpu/blocking.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "codegen/loops/index.h"
#include "codegen/loops/tiles.h"
#include "codegen/schedule/common/ranking.h"
#include "core/ops/pairing.h"
#include "core/support/text.h"

namespace spanlight::codegen {
namespace {

/// Rows that can each keep their address in a register, and a line in one set of the first-level cache.
constexpr int64_t kMostScatteredRows = 8;
constexpr int64_t kMostRows = 12;
constexpr int64_t kCacheSetPeriod = 4096;
/// A product with fewer multiplications gets the least code.
constexpr int64_t kSmallProduct = 1 << 15;
/// With fewer rows, even the first reading of the right operand is a noticeable part of the time.
constexpr int64_t kRowsThatHideFetch = 1024;
constexpr int64_t kLongestPass = 8192;
/// Pairs round a little more, which shorter sums make up for.
constexpr int64_t kLongestPairedPass = 384;
/// Any processor's own prefetcher keeps up with so much of the right operand.
constexpr int64_t kBytesPrefetchedPerStep = 128;
/// Partial sums should stay in the cache.
constexpr int64_t kMostPartialSumBytes = int64_t{256} * 1024;

// The model of time that ranks blockings.
constexpr double kMultipliesPerCycle = 2;
/// Its instructions are eight times as fast as a vector's, but wait for their tiles.
constexpr double kAmxSpeedUp = 5;
constexpr double kCopiedBytesPerCycle = 24;
constexpr double kLeftBytesPerCycle = 24;
constexpr double kRightBytesPerCycle = 8;
constexpr double kCyclesToStartTask = 200;
/// Threads never run quite in step, so part of the last task is spent waiting.
constexpr double kIdleShareOfTask = 0.4;

/// One pass over a panel leaves room in the second-level cache for the next one and for the left rows.
void choose_passes(const ProductShape& shape, const Target& target, Blocking& blocking) {
  const int64_t budget = target.l2_bytes / 8;
  const int64_t tap_bytes = std::max<int64_t>(1, shape.right_bytes(shape.depth * blocking.panel()));
  const int64_t right_bytes = tap_bytes * shape.taps * blocking.panels;
  // The right operand of a batch is seldom a weight, and so has just been in the cache.
  const bool waits_for_memory = shape.batches == 1 && shape.rows < kRowsThatHideFetch;
  blocking.streams = right_bytes > (waits_for_memory ? 4 * target.l1_bytes : target.l2_bytes / 4);
  if (blocking.micro_kernel == MicroKernel::Amx) return;
  if (shape.is_paired) {
    blocking.depth_blocks = ceil_divide(shape.depth, kLongestPairedPass);
    return;
  }
  // A single tile uses nothing twice, so it reads each panel in one go, unless its sum is very long.
  if (blocking.tiles == 1 && shape.taps * shape.depth <= kLongestPass) return;
  blocking.depth_blocks = ceil_divide(tap_bytes, budget);
  blocking.tap_blocks = ceil_divide(shape.taps, std::max<int64_t>(1, budget / tap_bytes));
}

/// Where a thread would get only a few tiles, shorter ones let every thread have as many. No sum changes its
/// order.
void even_out_tiles(const ProductShape& shape, const Target& target, Blocking& blocking) {
  constexpr int64_t kFewTilesPerThread = 4;
  const int64_t bands = target.threads / std::max<int64_t>(1, shape.batches * blocking.panels);
  if (blocking.micro_kernel == MicroKernel::Amx) return;  // A shorter tile takes it as long.
  if (shape.is_paired) return;                            // The rows of a tile pair together or not at all.
  if (bands < 2 || blocking.tiles == 1 || blocking.tiles > bands * kFewTilesPerThread) return;
  const int64_t tiles = ceil_divide(blocking.tiles, bands) * bands;
  blocking.tiles = std::max(blocking.tiles, std::min(tiles, shape.rows / 2));
  blocking.tile_rows = ceil_divide(shape.rows, blocking.tiles);
}

double estimate_cycles(const ProductShape& shape, const Target& target, const Blocking& blocking) {
  const int64_t rows = ceil_divide(blocking.tiles, blocking.row_blocks) * blocking.tile_rows;
  const int64_t columns = ceil_divide(blocking.panels, blocking.column_blocks) * blocking.panel();
  if (blocking.passes() > 1 && rows * columns * size_of(shape.sum_dtype) > kMostPartialSumBytes) {
    return std::numeric_limits<double>::infinity();
  }
  const int64_t tasks = shape.batches * blocking.row_blocks * blocking.column_blocks;
  const int64_t sum_length = std::max<int64_t>(1, shape.taps * shape.depth);

  const bool uses_amx = blocking.micro_kernel == MicroKernel::Amx;
  // AMX reads a copy of the task's left rows, which should stay in the cache.
  const int64_t copied_bytes = uses_amx ? shape.left_bytes(rows * sum_length) : 0;
  if (copied_bytes > target.l2_bytes / 4 && rows > blocking.tile_rows)
    return std::numeric_limits<double>::infinity();

  // The left rows are fetched once if they stay cached from task to task, and at worst for every panel.
  const int64_t left_bytes = shape.left_bytes(rows * shape.depth);
  auto left_fetches = static_cast<double>(ceil_divide(blocking.panels, blocking.column_blocks));
  if (left_bytes / blocking.depth_blocks <= target.l2_bytes * 3 / 5) left_fetches = 1;
  if (left_bytes <= target.l2_bytes / 2 && blocking.column_blocks > 1) {
    left_fetches = 1 / std::min<double>(blocking.column_blocks, ceil_divide(tasks, target.threads));
  }
  if (blocking.finishes_rows()) left_fetches = 1;
  const int64_t right_bytes = blocking.streams ? shape.right_bytes(columns * sum_length) : 0;
  // Neighbouring kernels give each thread a band of rows. Any other cut moves their data between cores.
  const int64_t bands = shape.batches * blocking.row_blocks;
  const int64_t own_bytes = shape.left_bytes(rows * columns) + (left_bytes / blocking.column_blocks);
  const int64_t crossing_bytes = bands % target.threads == 0 ? 0 : own_bytes / bands;
  const double task =
      (crossing_bytes / kCrossingBytesPerCycle) + kCyclesToStartTask + (copied_bytes / kCopiedBytesPerCycle) +
      (static_cast<double>(rows * columns * sum_length) /
       (blocking.lanes * shape.interleave * kMultipliesPerCycle * (uses_amx ? kAmxSpeedUp : 1))) +
      (left_fetches * left_bytes / kLeftBytesPerCycle) + (right_bytes / kRightBytesPerCycle);
  return task * (ceil_divide(tasks, target.threads) + kIdleShareOfTask);
}

/// Beside the sums, registers hold one row of the panel and one element of the left operand.
int64_t operand_registers(const ProductShape& shape, const Blocking& blocking) {
  // The words and the scales too.
  if (shape.codes_in_word > 1) return (3 * blocking.tile_vectors) + 1;
  // Two rows and two elements, and the two factors of a pair.
  if (shape.is_paired) return (2 * blocking.tile_vectors) + 4;
  // Both halves of each, a mask and a product.
  if (blocking.micro_kernel == MicroKernel::Vpmaddwd) return (2 * blocking.tile_vectors) + 4;
  if (blocking.micro_kernel == MicroKernel::Portable) return (2 * blocking.tile_vectors) + 3;
  return blocking.tile_vectors + 1;
}

/// The words of the sum that one AMX instruction takes; 0 where vectors are the faster.
int64_t amx_depth(const ProductShape& shape, const Target& target) {
  constexpr int64_t kFewestRows = 5;
  // Shorter taps take as long to copy as a vector takes to multiply them.
  constexpr int64_t kFewestWordsInTap = 8;
  constexpr int64_t kFewestWordsInStep = 4;
  const int64_t words = shape.depth / shape.interleave;
  const bool fills_tiles = shape.interleave > 1 && shape.panel % TileRegisters::kSide == 0;
  if (!target.has_amx || !fills_tiles || shape.rows < kFewestRows || words < kFewestWordsInTap) return 0;
  // No step may reach past the end of the right operand.
  int64_t depth = TileRegisters::kSide;
  while (shape.taps * words % depth != 0) --depth;
  return depth >= kFewestWordsInStep ? depth : 0;
}

}  // namespace

Blocking choose_tiles(const ProductShape& shape, const Target& target) {
  Blocking blocking;
  blocking.micro_kernel = vector_micro_kernel(target, shape.interleave);
  blocking.lanes = target.lanes(shape.sum_dtype);
  blocking.tile_vectors = ceil_divide(
      shape.panel > 0 ? shape.panel : panel_width(target, shape.sum_dtype, shape.columns), blocking.lanes);
  blocking.panels = ceil_divide(shape.columns, blocking.panel());

  if (const int64_t depth = amx_depth(shape, target); depth > 0) {
    blocking.micro_kernel = MicroKernel::Amx;
    blocking.emulates_amx = target.emulates_amx;
    blocking.tiles = ceil_divide(shape.rows, 2 * TileRegisters::kSide);
    blocking.tile_rows = ceil_divide(shape.rows, blocking.tiles);
    blocking.unroll = depth * shape.interleave;
    return blocking;
  }

  const int64_t room = (target.vector_registers - operand_registers(shape, blocking)) / blocking.tile_vectors;
  const bool is_scattered = shape.left_bytes(shape.row_stride) % (kCacheSetPeriod / 2) == 0;
  const bool is_small = shape.batches * shape.rows * shape.columns * shape.taps * shape.depth < kSmallProduct;
  const int64_t most_rows =
      is_small
          ? 1
          : std::clamp<int64_t>(room, 1, is_scattered || shape.is_paired ? kMostScatteredRows : kMostRows);
  blocking.tiles = ceil_divide(shape.rows, most_rows);
  blocking.tile_rows = ceil_divide(shape.rows, blocking.tiles);
  blocking.unroll = shape.interleave * shape.codes_in_word;
  blocking.fetches_steps = !target.prefetches_wide_rows &&
                           shape.right_bytes(blocking.unroll * blocking.panel()) > kBytesPrefetchedPerStep;
  if (shape.is_paired) blocking.unroll = kPairStep;
  blocking.pins_sums = shape.is_paired && target.has_separate_adders;
  if (is_small || shape.depth == 0 || blocking.unroll > shape.interleave) return blocking;
  const int64_t words = shape.depth / shape.interleave;
  blocking.unroll *=
      words <= 4 ? words : std::gcd<int64_t>(words, blocking.tile_rows * blocking.tile_vectors > 16 ? 2 : 4);
  return blocking;
}

std::vector<int64_t> block_counts(int64_t total) {
  std::vector<int64_t> counts{1};
  for (int64_t largest = total; largest > 1; largest = ceil_divide(total, counts.back()))
    counts.push_back(ceil_divide(total, largest - 1));
  return counts;
}

std::string describe_tile(const Blocking& blocking) {
  return cat("Register tile: ", blocking.tile_rows, " × ", blocking.panel(), ", in vectors of ",
             blocking.lanes, ", with ", blocking.unroll, " steps a turn, by ", blocking.micro_kernel);
}

Blocking choose_blocking(ProgramBuilder& builder, const ProductShape& shape, const Target& target) {
  Blocking blocking = choose_tiles(shape, target);
  choose_passes(shape, target, blocking);
  even_out_tiles(shape, target, blocking);
  Ranking ranking;
  for (const int64_t row_blocks : block_counts(blocking.tiles)) {
    for (const int64_t column_blocks : block_counts(blocking.panels)) {
      blocking.row_blocks = row_blocks;
      blocking.column_blocks = column_blocks;
      ranking.add({row_blocks, column_blocks}, estimate_cycles(shape, target, blocking));
    }
  }
  const ScheduleChoice blocks = builder.choose("blocks", std::move(ranking).best());
  blocking.row_blocks = blocks[0];
  blocking.column_blocks = blocks[1];
  return blocking;
}

}  // namespace spanlight::codegen
