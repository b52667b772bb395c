#include "codegen/schedule/gpu/tiling.h"

#include <array>

#include "codegen/loops/index.h"
#include "codegen/schedule/common/ranking.h"

namespace spanlight::codegen::gpu {
namespace {

/// In each, the items divide the slabs of both operands evenly.
constexpr std::array<Tiling, 8> kTilings{{
    {{16, 8}, {16, 8}, 8},
    {{16, 8}, {16, 4}, 16},
    {{16, 4}, {16, 4}, 16},
    {{16, 4}, {8, 4}, 8},
    {{8, 4}, {16, 4}, 8},
    {{16, 4}, {4, 4}, 8},
    {{8, 4}, {8, 4}, 8},
    {{4, 4}, {4, 4}, 4},
}};

/// Fewer results keep more of a GPU busy when each gets a team.
constexpr int64_t kFewResults = 256;
/// The registers of one item that its sums may take.
constexpr int64_t kMostSumBytes = 256;
/// What it costs to read an element, in multiply-adds.
constexpr int64_t kLocalRead = 1;
constexpr int64_t kGlobalRead = 32;

bool fits(const Tiling& tiling, DType dtype, const Target& target) {
  const int64_t bytes = size_of(compute_type(dtype));
  return tiling.group_size() <= target.group_size &&
         tiling.depth * (tiling.rows.pitch() + tiling.columns.pitch()) * bytes <= target.local_bytes &&
         tiling.rows.per_item * tiling.columns.per_item * bytes <= kMostSumBytes;
}

/// The work of the busiest compute unit for one step along the depth.
int64_t cost_of(const Tiling& tiling, const ProductShape& shape, const Target& target) {
  const auto& [rows, columns, depth] = tiling;
  const int64_t groups =
      shape.batches * ceil_divide(shape.rows, rows.size()) * ceil_divide(shape.columns, columns.size());
  const int64_t step = (rows.size() * columns.size()) +
                       (kLocalRead * tiling.group_size() * (rows.per_item + columns.per_item)) +
                       (kGlobalRead * (rows.size() + columns.size()));
  return ceil_divide(groups, target.compute_units) * step;
}

}  // namespace

std::optional<Tiling> choose_tiling(ProgramBuilder& builder, const ProductShape& shape,
                                    const Target& target) {
  const bool is_thin = shape.rows < kRun || shape.columns < kRun || shape.depth == 0;
  if (is_thin || shape.batches * shape.rows * shape.columns <= kFewResults) return std::nullopt;
  Ranking ranking;
  for (const Tiling& tiling : kTilings) {
    if (!fits(tiling, shape.sum_dtype, target)) continue;
    const auto& [rows, columns, depth] = tiling;
    ranking.add({rows.items, rows.per_item, columns.items, columns.per_item, depth},
                static_cast<double>(cost_of(tiling, shape, target)));
  }
  std::vector<ScheduleChoice> candidates = std::move(ranking).best();
  if (candidates.empty()) return std::nullopt;
  const ScheduleChoice tile = builder.choose("tile", std::move(candidates));
  return Tiling{{tile[0], tile[1]}, {tile[2], tile[3]}, tile[4]};
}

}  // namespace spanlight::codegen::gpu
