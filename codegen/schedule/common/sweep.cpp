#include "codegen/schedule/common/sweep.h"

#include <algorithm>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/ranking.h"

namespace spanlight::codegen {
namespace {

/// Enough work to outweigh the start of a task.
constexpr int64_t kElementsPerTask = 4096;

Shape extents_of(const Dimensions& dimensions) {
  Shape extents;
  for (const Dimension& dimension : dimensions) extents.push_back(dimension.extent);
  return extents;
}

int64_t vectors_in_run(const Sweep& sweep) { return ceil_divide(count_of(sweep.inner), sweep.lanes); }

/// Visits at most `count` vectors of one run, from number `first` on.
void visit_run(ProgramBuilder& builder, const Sweep& sweep, const Point& start, const Index& run,
               const Index& first, int64_t count, const Visit& visit) {
  const int64_t whole = count_of(sweep.inner) / sweep.lanes;
  const int64_t tail = count_of(sweep.inner) % sweep.lanes;
  const auto visit_vector = [&](const Index& vector, int64_t active) {
    Point point = moved(start, sweep.inner, (vector * sweep.lanes) + builder.lane(sweep.lanes, active));
    point.mask = point.mask & builder.less(builder.lane(sweep.lanes), active);
    visit(point, (run * vectors_in_run(sweep)) + vector);
  };
  builder.loop(
      first, builder.minimum(first + count, whole),
      [&](const Index& vector) { visit_vector(vector, sweep.lanes); }, std::min(count, whole));
  if (tail > 0) builder.branch(builder.less(whole, first + count), [&] { visit_vector(whole, tail); });
}

/// A loop for each outer dimension from `level` on, so that no coordinate is found by dividing.
void visit_runs(ProgramBuilder& builder, const Sweep& sweep, size_t level, const Point& origin,
                const Index& run, const Visit& visit) {
  if (level == sweep.outer.size())
    return visit_run(builder, sweep, origin, run, 0, vectors_in_run(sweep), visit);
  const Dimension& dimension = sweep.outer[level];
  builder.loop(0, dimension.extent, [&](const Index& place) {
    visit_runs(builder, sweep, level + 1, moved(origin, {dimension}, place), (run * dimension.extent) + place,
               visit);
  });
}

}  // namespace

int64_t count_of(const Dimensions& dimensions) { return element_count(extents_of(dimensions)); }

Point moved(Point point, const Dimensions& dimensions, const Index& position) {
  const Coordinates digits = unflatten(position, extents_of(dimensions));
  for (size_t index = 0; index < dimensions.size(); ++index) {
    point.at[dimensions[index].axis] += digits[index] * dimensions[index].scale;
  }
  return point;
}

int64_t Sweep::elements() const { return count_of(outer) * count_of(inner); }
int64_t Sweep::steps() const { return count_of(outer) * vectors_in_run(*this); }

SweepParts::SweepParts(const Sweep& sweep, int64_t most_steps)
    : pieces(ceil_divide(vectors_in_run(sweep), most_steps)),
      piece_length(ceil_divide(vectors_in_run(sweep), pieces)),
      groups(ceil_divide(count_of(sweep.outer), std::max<int64_t>(1, most_steps / vectors_in_run(sweep)))),
      group_length(ceil_divide(count_of(sweep.outer), groups)) {}

Dimensions dimensions_of(const TensorType& type) {
  Dimensions dimensions;
  for (const int64_t axis : type.order()) dimensions.push_back({axis, type.shape[axis]});
  if (const int64_t panel = type.layout.panel; panel > 0) {
    const Dimension panels{dimensions.back().axis, ceil_divide(dimensions.back().extent, panel), panel};
    dimensions.back().extent = panel;
    dimensions.insert(dimensions.begin() + type.layout.panel_depth, panels);
  }
  if (const int64_t interleave = type.layout.interleave; interleave > 1) {
    const int64_t axis = type.layout.order.end()[-2];
    Dimension& words = *std::ranges::find(dimensions, axis, &Dimension::axis);
    words = {axis, words.extent / interleave, interleave};
    dimensions.push_back({axis, interleave});
  }
  std::erase_if(dimensions, [](const Dimension& dimension) { return dimension.extent == 1; });
  return dimensions;
}

Sweep scalar_sweep(const Dimensions& dimensions) {
  const auto run = dimensions.end() - (dimensions.empty() ? 0 : 1);
  return {{dimensions.begin(), run}, {run, dimensions.end()}, 1};
}

std::vector<Sweep> vector_sweeps(const Dimensions& dimensions, int64_t lanes) {
  std::vector<Sweep> sweeps;
  for (auto run = dimensions.end(); run != dimensions.begin();) {
    --run;
    sweeps.push_back({{dimensions.begin(), run}, {run, dimensions.end()}, lanes});
    // A long run of whole vectors leaves nothing to gain.
    if (const int64_t length = count_of(sweeps.back().inner); length % lanes == 0 && length >= 8 * lanes)
      break;
  }
  return sweeps;
}

void sweep_in_order(ProgramBuilder& builder, const Sweep& sweep, const Point& origin, const Visit& visit) {
  if (sweep.elements() > 0) visit_runs(builder, sweep, 0, origin, 0, visit);
}

void sweep_part(ProgramBuilder& builder, const Sweep& sweep, const SweepParts& parts, const Index& part,
                const Point& origin, const Visit& visit) {
  const Index first_run = (part / parts.pieces) * parts.group_length;
  const Index first_vector = (part % parts.pieces) * parts.piece_length;
  builder.loop(
      first_run, builder.minimum(first_run + parts.group_length, count_of(sweep.outer)),
      [&](const Index& run) {
        visit_run(builder, sweep, moved(origin, sweep.outer, run), run, first_vector, parts.piece_length,
                  visit);
      },
      parts.group_length);
}

void sweep_in_parallel(ProgramBuilder& builder, const Sweep& sweep, int64_t rank, int64_t weight,
                       const Visit& visit) {
  if (sweep.elements() == 0) return;
  const SweepParts parts(sweep, ceil_divide(kElementsPerTask, std::max<int64_t>(1, weight) * sweep.lanes));
  builder.describe(cat("Tasks: ", parts.count(), ", over ", sweep.elements(),
                       weight > 1 ? " rows" : " elements",
                       sweep.lanes > 1 ? cat(" in vectors of ", sweep.lanes) : ", one at a time"));
  builder.phase(parts.count(), [&](const Index& task) {
    sweep_part(builder, sweep, parts, task, {Coordinates(rank), builder.truth(true)}, visit);
  });
}

LoopProgram cheapest_of(const KernelSource& source, size_t count,
                        const std::function<void(KernelWriter&, size_t way)>& write) {
  std::vector<LoopProgram> programs;
  Ranking ranking;
  for (size_t way = 0; way < count; ++way) {
    KernelWriter writer(source);
    write(writer, way);
    ranking.add({static_cast<int64_t>(way)}, estimate_cost(programs.emplace_back(writer.builder().finish())));
  }
  ProgramBuilder chooser(source.name, source.plan.choices);
  LoopProgram chosen = std::move(programs[chooser.choose(kSweepChoice, std::move(ranking).best())[0]]);
  chosen.choices = chooser.program().choices;
  chosen.candidates = chooser.program().candidates;
  return chosen;
}

}  // namespace spanlight::codegen
