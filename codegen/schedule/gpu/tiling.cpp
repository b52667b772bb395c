// The estimate is in cycles of one multiprocessor, with the published rates of NVIDIA's recent GPUs. It only
// has to put a good tiling among the first few, which are then timed on the device.
#include "codegen/schedule/gpu/tiling.h"

#include <algorithm>
#include <array>
#include <span>

#include "codegen/loops/warps.h"
#include "codegen/schedule/common/ranking.h"

namespace spanlight::codegen::gpu {
namespace {

/// From 128 × 128 down to 16 × 32.
constexpr std::array<Tiling, 9> kPlainTilings{{{{16, 8}, {16, 8}},
                                               {{16, 8}, {16, 4}},
                                               {{8, 8}, {16, 4}},
                                               {{16, 4}, {16, 4}},
                                               {{8, 4}, {16, 4}},
                                               {{16, 4}, {8, 4}},
                                               {{16, 2}, {8, 4}},
                                               {{8, 2}, {16, 4}},
                                               {{4, 4}, {8, 4}}}};
constexpr std::array<Tiling, 8> kMmaTilings{{{{16, 8}, {16, 8}},
                                             {{32, 4}, {8, 8}},
                                             {{16, 4}, {8, 8}},
                                             {{16, 2}, {8, 8}},
                                             {{16, 4}, {8, 4}},
                                             {{16, 2}, {8, 4}},
                                             {{8, 2}, {16, 4}},
                                             {{8, 2}, {4, 8}}}};
constexpr std::array<int64_t, 10> kSplits{1, 2, 3, 4, 6, 8, 12, 16, 24, 32};

/// Fewer results keep more of a GPU busy when each gets a team.
constexpr int64_t kFewResults = 256;
/// The registers of one item that its sums may take, and the next slabs on their way.
constexpr int64_t kMostSumBytes = 256;
constexpr int64_t kMostFetchedBytes = 96;

constexpr double kRegisters = 65536;
constexpr double kRegistersBesideSums = 64;
/// Each runs one warp at a time.
constexpr double kSchedulers = 4;
constexpr double kPlainUnitsPerCycle = 128;
constexpr double kMmaUnitsPerCycle = 512;
constexpr double kLocalBytesPerCycle = 128;
constexpr double kGlobalBytesPerCycle = 32;
constexpr double kLatencyCycles = 500;
constexpr double kLaunchCycles = 3000;
/// Another kernel cannot start meanwhile, and the estimate is too rough to trust a narrow win.
constexpr double kPenaltyOfIdleUnits = 3;

bool fits(const Tiling& tiling, const Arithmetic& arithmetic, const Target& target) {
  const int64_t bytes = size_of(arithmetic.unit());
  return tiling.group_size() <= target.group_size && 2 * tiling.slab_units() * bytes <= target.local_bytes &&
         tiling.rows.per_item * tiling.columns.per_item * bytes <= kMostSumBytes &&
         tiling.slab_units() * bytes <= kMostFetchedBytes * tiling.group_size();
}

/// What one work-group's turn takes of a compute unit that is kept busy.
double cycles_of_turn(const Tiling& tiling, const Arithmetic& arithmetic) {
  const auto& [rows, columns, depth, splits] = tiling;
  const auto bytes = static_cast<double>(size_of(arithmetic.unit()));
  const auto units = static_cast<double>(rows.size() * columns.size() * depth);
  // Items that read the same line are served together, more or less.
  const double lines_read = arithmetic.mma_left ? (rows.per_item + (columns.per_item / 2.0)) / 4
                                                : (rows.per_item + columns.per_item) / 2.0;
  const double local = (lines_read * tiling.group_size() * depth) + tiling.slab_units();
  return std::max({units / (arithmetic.mma_left ? kMmaUnitsPerCycle : kPlainUnitsPerCycle),
                   local * bytes / kLocalBytesPerCycle, tiling.slab_units() * bytes / kGlobalBytesPerCycle});
}

double estimate_cycles(const Tiling& tiling, const ProductShape& shape, const Arithmetic& arithmetic,
                       const Target& target) {
  const int64_t groups = element_count(tiling.tiles(shape)) * tiling.splits;
  const auto per_unit = static_cast<double>(ceil_divide(groups, target.compute_units));
  const auto items = static_cast<double>(tiling.group_size());
  const double registers = items * (kRegistersBesideSums + (tiling.rows.per_item * tiling.columns.per_item));
  const double resident = std::min(per_unit, std::max(1.0, kRegisters / registers));
  // A turn lasts until the next slabs have come, and few warps leave schedulers idle.
  const double busy_share = std::min(1.0, resident * items / kWarp / kSchedulers);
  const double turn = std::max(kLatencyCycles, resident * cycles_of_turn(tiling, arithmetic) / busy_share);
  const double tile_bytes = tiling.rows.size() * tiling.columns.size() * size_of(arithmetic.sums);
  const double storing = per_unit * tile_bytes / kGlobalBytesPerCycle;
  const double multiplying =
      per_unit / resident * ((tiling.turns(shape, arithmetic) * turn) + (2 * kLatencyCycles));
  const double cycles = multiplying + storing + (tiling.splits > 1 ? kLaunchCycles + storing : 0);
  return 2 * groups < target.compute_units ? cycles * kPenaltyOfIdleUnits : cycles;
}

int64_t slabs_of(const Tiling& tiling, const ProductShape& shape, const Arithmetic& arithmetic) {
  return ceil_divide(shape.taps * shape.depth, tiling.depth * arithmetic.terms_in_unit());
}

/// The tiling with its best number of splits, each of which gets some of the sum.
Tiling with_splits(Tiling tiling, const ProductShape& shape, const Arithmetic& arithmetic,
                   const Target& target) {
  Tiling best = tiling;
  for (const int64_t splits : kSplits) {
    tiling.splits = splits;
    const bool is_last_empty =
        (splits - 1) * tiling.turns(shape, arithmetic) >= slabs_of(tiling, shape, arithmetic);
    if (!is_last_empty &&
        estimate_cycles(tiling, shape, arithmetic, target) < estimate_cycles(best, shape, arithmetic, target))
      best = tiling;
  }
  return best;
}

}  // namespace

Shape Tiling::tiles(const ProductShape& shape) const {
  return {shape.batches, ceil_divide(shape.rows, rows.size()), ceil_divide(shape.columns, columns.size())};
}

int64_t Tiling::turns(const ProductShape& shape, const Arithmetic& arithmetic) const {
  return ceil_divide(slabs_of(*this, shape, arithmetic), splits);
}

std::optional<Tiling> choose_tiling(ProgramBuilder& builder, const std::string& choice,
                                    const ProductShape& shape, const Arithmetic& arithmetic,
                                    const Target& target) {
  const bool is_thin = shape.rows < kRun || shape.columns < kRun || shape.depth == 0;
  if (is_thin || shape.batches * shape.rows * shape.columns <= kFewResults) return std::nullopt;
  Ranking ranking;
  for (Tiling tiling : arithmetic.mma_left ? std::span<const Tiling>(kMmaTilings) : kPlainTilings) {
    for (const int64_t depth : {kChunk, 2 * kChunk}) {
      tiling.depth = depth;
      if (!fits(tiling, arithmetic, target)) continue;
      const Tiling split = with_splits(tiling, shape, arithmetic, target);
      ranking.add({split.rows.items, split.rows.per_item, split.columns.items, split.columns.per_item, depth,
                   split.splits},
                  estimate_cycles(split, shape, arithmetic, target));
    }
  }
  std::vector<ScheduleChoice> candidates = std::move(ranking).best();
  if (candidates.empty()) return std::nullopt;
  const ScheduleChoice tile = builder.choose(choice, std::move(candidates));
  return Tiling{{tile[0], tile[1]}, {tile[2], tile[3]}, tile[4], tile[5]};
}

}  // namespace spanlight::codegen::gpu
