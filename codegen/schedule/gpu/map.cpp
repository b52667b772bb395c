// The GPU schedules that give each work-item one element of the output, in the order of its memory: maps,
// windows, and scatters, which start as a map.
#include <algorithm>

#include "codegen/schedule/common/elements.h"
#include "codegen/schedule/common/rows.h"
#include "codegen/schedule/common/window_tile.h"
#include "codegen/schedule/gpu/schedules.h"
#include "codegen/schedule/gpu/teams.h"

namespace spanlight::codegen::gpu {
namespace {

/// A box within the output.
struct Part {
  Coordinates origin;
  Dimensions dimensions;
};

Part whole_output(const KernelWriter& writer) {
  return {Coordinates(writer.output_type().rank()), dimensions_of(writer.output_type())};
}

void launch_points(KernelWriter& writer, const Part& part, const Target& target,
                   const std::function<void(const Point&)>& visit) {
  launch_over(writer.builder(), count_of(part.dimensions), target, [&](const Index& position) {
    visit(moved(writer.point(part.origin), part.dimensions, position));
  });
}

void launch_copy(KernelWriter& writer, Value value, const Part& part, const Target& target) {
  launch_points(writer, part, target, [&](const Point& point) { write_map_element(writer, value, point); });
}

std::pair<Part, Part> halves_of(const Part& part, size_t cut) {
  std::pair halves{part, part};
  const auto [axis, extent, scale] = part.dimensions[cut];
  halves.first.dimensions[cut].extent = extent / 2;
  halves.second.dimensions[cut].extent = extent - (extent / 2);
  halves.second.origin[axis] += extent / 2 * scale;
  return halves;
}

/// Cuts a map with more buffers than one launch can take, such as a long concatenation, into parts that each
/// read fewer. A part that no cut helps is left as it is.
void cut_to_fit(const KernelSource& source, const Part& part, const Target& target,
                std::vector<Part>& parts) {
  const auto parameters = [&](const Part& candidate) {
    KernelWriter trial(source);
    launch_copy(trial, source.body.outputs().front(), candidate, target);
    const LoopProgram program = trial.builder().finish();
    return std::ssize(parameters_of(program, program.phases.front()));
  };
  const int64_t needed = parameters(part);
  for (size_t cut = 0; needed > target.parameters && cut < part.dimensions.size(); ++cut) {
    if (part.dimensions[cut].extent == 1) continue;
    const auto [front, back] = halves_of(part, cut);
    if (std::min(parameters(front), parameters(back)) == needed) continue;
    cut_to_fit(source, front, target, parts);
    cut_to_fit(source, back, target, parts);
    return;
  }
  parts.push_back(part);
}

}  // namespace

void launch_map(KernelWriter& writer, const KernelSource& source, const Target& target) {
  std::vector<Part> parts;
  cut_to_fit(source, whole_output(writer), target, parts);
  for (const Part& part : parts) launch_copy(writer, source.body.outputs().front(), part, target);
}

void launch_window(KernelWriter& writer, const Node& anchor, const Target& target) {
  launch_points(writer, whole_output(writer), target,
                [&](const Point& point) { write_window_tile(writer, anchor, point, 1, 1); });
}

/// Updates may meet in one element, and their order counts. So one item takes all those that differ only in
/// the place of their indices.
void launch_scatter(KernelWriter& writer, const Node& anchor, const Target& target) {
  launch_copy(writer, anchor.inputs[0], whole_output(writer), target);
  const TensorType updates{anchor.type().dtype, updates_shape(writer.body(), anchor), {}};
  if (updates.elements() == 0) return;
  const int64_t free_axes = anchor.type().rank() - (std::ssize(anchor.inputs) - 2);
  Axes among_indices;
  for (int64_t axis = 0; axis < updates.rank() - free_axes; ++axis)
    among_indices.push_back(anchor.attributes["axis"].integer() + axis);
  const RowDimensions rows = split_rows(updates, among_indices);
  launch_points(writer, {Coordinates(updates.rank()), rows.across}, target, [&](const Point& row) {
    writer.builder().loop(0, count_of(rows.along), [&](const Index& position) {
      write_update(writer, anchor, moved(row, rows.along, position));
    });
  });
}

}  // namespace spanlight::codegen::gpu
