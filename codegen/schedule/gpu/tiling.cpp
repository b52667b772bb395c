// The estimate is in cycles of one multiprocessor, with the published rates of NVIDIA's recent GPUs. It only
// has to put a good tiling among the first few, which are then timed on the device.
#include "codegen/schedule/gpu/tiling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "codegen/loops/warps.h"
#include "codegen/schedule/common/ranking.h"

namespace spanlight::codegen::gpu {
namespace {

constexpr std::array<TileSide, 9> kPlainRows{
    {{4, 4}, {4, 8}, {8, 2}, {8, 4}, {8, 7}, {8, 8}, {16, 4}, {16, 7}, {16, 8}}};
constexpr std::array<TileSide, 9> kPlainColumns{
    {{4, 4}, {4, 6}, {4, 8}, {8, 4}, {8, 6}, {8, 8}, {16, 4}, {16, 6}, {16, 8}}};
constexpr std::array<TileSide, 7> kMmaRows{{{8, 2}, {8, 4}, {8, 8}, {16, 2}, {16, 4}, {16, 8}, {32, 4}}};
constexpr std::array<TileSide, 9> kMmaColumns{
    {{4, 4}, {4, 6}, {4, 8}, {4, 12}, {8, 4}, {8, 8}, {8, 12}, {16, 4}, {16, 8}}};
constexpr std::array<int64_t, 4> kDepths{kChunk, 2 * kChunk, 4 * kChunk, 8 * kChunk};
constexpr std::array<int64_t, 10> kSplits{1, 2, 3, 4, 6, 8, 12, 16, 24, 32};
constexpr int64_t kMostSlices = 16;
constexpr int64_t kMostStages = 4;

/// Fewer results keep more of a GPU busy when each gets a team.
constexpr int64_t kFewResults = 256;
/// The registers of one item that its sums may take, and the next slabs on their way.
constexpr int64_t kMostSumBytes = 256;
constexpr int64_t kMostFetchedBytes = 96;
constexpr int64_t kMostCopiedBytes = 192;
/// A turn is written out in full, and should fit the instruction cache.
constexpr int64_t kMostMultiplyAdds = 1024;

constexpr double kRegisters = 65536;
constexpr double kRegistersBesideSums = 64;
/// Each runs one warp at a time.
constexpr double kSchedulers = 4;
constexpr double kPlainUnitsPerCycle = 128;
constexpr double kMmaUnitsPerCycle = 1024;
constexpr double kLocalBytesPerCycle = 128;
constexpr double kGlobalBytesPerCycle = 32;
constexpr double kLatencyCycles = 600;
constexpr double kBarrierCycles = 100;
constexpr double kCyclesToFinishRun = 200;
constexpr double kLaunchCycles = 2500;
/// For one run, with its address.
constexpr double kInstructionsToCopy = 12;
constexpr double kInstructionsToFetch = 60;
/// The rest of the time in local memory passes while other warps multiply.
constexpr double kExposedShareOfLocal = 0.3;
/// Another kernel cannot start meanwhile, and the estimate is too rough to trust a narrow win.
constexpr double kPenaltyOfIdleUnits = 3;

int64_t slabs_of(const Tiling& tiling, const ProductShape& shape, const Arithmetic& arithmetic) {
  return ceil_divide(shape.taps * shape.depth, tiling.depth * arithmetic.terms_in_unit());
}

bool fits(const Tiling& tiling, const TilingProblem& problem) {
  const auto& [shape, arithmetic, target, copies] = problem;
  const int64_t bytes = size_of(arithmetic.unit());
  const int64_t sums = tiling.rows.per_item * tiling.columns.per_item;
  const int64_t share = tiling.depth / tiling.slices;
  const bool has_whole_steps =
      arithmetic.mma_left ? share >= kChunk : share >= kRun && share * sums <= kMostMultiplyAdds;
  return has_whole_steps && tiling.group_size() >= kWarp && tiling.group_size() <= target.group_size &&
         sums * bytes <= kMostSumBytes && 2 * tiling.slab_units() * bytes <= target.local_bytes &&
         tiling.slab_units() * bytes <=
             (copies ? kMostCopiedBytes : kMostFetchedBytes) * tiling.group_size() &&
         rows_in_pass(tiling.rows, pitch_of(tiling.columns, arithmetic), tiling.slices,
                      target.local_bytes / bytes) > 0;
}

double unit_bytes(const TilingProblem& problem) {
  return static_cast<double>(size_of(problem.arithmetic.unit()));
}

/// What one work-group's turn takes of a compute unit on which so many items are at work.
double cycles_of_turn(const Tiling& tiling, const TilingProblem& problem, double resident_items) {
  const auto& [rows, columns, depth, slices, splits, stages] = tiling;
  const bool uses_mma = problem.arithmetic.mma_left.has_value();
  const auto fetched = static_cast<double>(tiling.slab_units());
  const double multiplying = static_cast<double>(rows.size() * columns.size() * depth) /
                             (uses_mma ? kMmaUnitsPerCycle : kPlainUnitsPerCycle);
  // Items that read the same line are served together, more or less.
  const double lines_read =
      uses_mma ? (rows.per_item + (columns.per_item / 2.0)) / 4 : (rows.per_item + columns.per_item) / 2.0;
  const double local = ((lines_read * rows.items * columns.items * depth) + fetched) * unit_bytes(problem) /
                       kLocalBytesPerCycle;
  const double fetching =
      fetched / kRun / kWarp * (problem.copies ? kInstructionsToCopy : kInstructionsToFetch) / kSchedulers;
  // A scheduler needs two warps to be kept busy.
  const double busy_share = std::min(1.0, 0.5 + (resident_items / kWarp / kSchedulers / 4));
  return std::max({(multiplying + fetching + (local * kExposedShareOfLocal)) / busy_share, local,
                   fetched * unit_bytes(problem) / kGlobalBytesPerCycle});
}

double estimate_cycles(const Tiling& tiling, const TilingProblem& problem) {
  const auto& [shape, arithmetic, target, copies] = problem;
  const int64_t groups = element_count(tiling.tiles(shape)) * tiling.splits;
  const auto per_unit = static_cast<double>(ceil_divide(groups, target.compute_units));
  const auto items = static_cast<double>(tiling.group_size());
  const double registers = items * (kRegistersBesideSums + (tiling.rows.per_item * tiling.columns.per_item));
  const double local_bytes = tiling.local_units(arithmetic, target) * unit_bytes(problem);
  const double resident = std::min({per_unit, std::max(1.0, kRegisters / registers),
                                    std::max(1.0, std::floor(target.unit_local_bytes / local_bytes))});
  // A turn lasts until the next slabs have come.
  const double turn =
      std::max(kLatencyCycles / std::max<int64_t>(tiling.stages - 1, 1),
               kBarrierCycles + (resident * cycles_of_turn(tiling, problem, resident * items)));
  const auto sums = static_cast<double>(tiling.rows.size() * tiling.columns.size());
  const double starting =
      (2 * kLatencyCycles) + (tiling.slab_units() * unit_bytes(problem) / kGlobalBytesPerCycle);
  const double finishing = sums / kRun / items * kCyclesToFinishRun;
  const double storing = per_unit * sums * unit_bytes(problem) / kGlobalBytesPerCycle;
  const double adding_slices =
      per_unit * sums * unit_bytes(problem) * 2 * tiling.slices / kLocalBytesPerCycle;
  const double cycles =
      (per_unit / resident * (starting + (tiling.turns(shape, arithmetic) * turn) + finishing)) +
      adding_slices + storing + (tiling.splits > 1 ? kLaunchCycles + storing : 0);
  return 2 * groups < target.compute_units ? cycles * kPenaltyOfIdleUnits : cycles;
}

/// Every way to go through the sum with such a tile. Each split gets some of it.
std::vector<Tiling> tilings_with(const TileSide& rows, const TileSide& columns,
                                 const TilingProblem& problem) {
  const auto& [shape, arithmetic, target, copies] = problem;
  std::vector<Tiling> tilings;
  for (int64_t slices = 1; slices <= kMostSlices; slices *= 2) {
    for (const int64_t depth : kDepths) {
      Tiling tiling{rows, columns, depth, slices};
      if (!fits(tiling, problem)) continue;
      const int64_t room = copies ? target.local_bytes / size_of(arithmetic.unit()) / tiling.slab_units() : 2;
      for (const int64_t splits : kSplits) {
        tiling.splits = splits;
        const int64_t turns = tiling.turns(shape, arithmetic);
        tiling.stages = std::min({kMostStages, room, turns});
        if ((splits - 1) * turns < slabs_of(tiling, shape, arithmetic)) tilings.push_back(tiling);
      }
    }
  }
  return tilings;
}

}  // namespace

int64_t Tiling::local_units(const Arithmetic& arithmetic, const Target& target) const {
  const int64_t pitch = pitch_of(columns, arithmetic);
  const int64_t in_pass = rows_in_pass(rows, pitch, slices, target.local_bytes / size_of(arithmetic.unit()));
  return std::max(stages * slab_units(), in_pass * rows.items * slices * pitch);
}

Shape Tiling::tiles(const ProductShape& shape) const {
  return {shape.batches, ceil_divide(shape.rows, rows.size()), ceil_divide(shape.columns, columns.size())};
}

int64_t Tiling::turns(const ProductShape& shape, const Arithmetic& arithmetic) const {
  return ceil_divide(slabs_of(*this, shape, arithmetic), splits);
}

std::optional<Tiling> choose_tiling(ProgramBuilder& builder, const std::string& choice,
                                    const TilingProblem& problem) {
  const ProductShape& shape = problem.shape;
  const bool is_thin = shape.rows < kRun || shape.columns < kRun || shape.depth == 0;
  if (is_thin || shape.batches * shape.rows * shape.columns <= kFewResults) return std::nullopt;
  using Sides = std::span<const TileSide>;
  const bool uses_mma = problem.arithmetic.mma_left.has_value();
  const auto cycles = [&](const Tiling& tiling) { return estimate_cycles(tiling, problem); };
  Ranking ranking;
  for (const TileSide& rows : uses_mma ? Sides(kMmaRows) : kPlainRows) {
    for (const TileSide& columns : uses_mma ? Sides(kMmaColumns) : kPlainColumns) {
      // One for each tile, so that those that are timed differ.
      const std::vector<Tiling> tilings = tilings_with(rows, columns, problem);
      if (tilings.empty()) continue;
      const Tiling best = std::ranges::min(tilings, {}, cycles);
      ranking.add({rows.items, rows.per_item, columns.items, columns.per_item, best.depth, best.slices,
                   best.splits, best.stages},
                  cycles(best));
    }
  }
  std::vector<ScheduleChoice> candidates = std::move(ranking).best();
  if (candidates.empty()) return std::nullopt;
  const ScheduleChoice tile = builder.choose(choice, std::move(candidates));
  return Tiling{{tile[0], tile[1]}, {tile[2], tile[3]}, tile[4], tile[5], tile[6], tile[7]};
}

}  // namespace spanlight::codegen::gpu
