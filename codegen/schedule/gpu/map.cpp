// The GPU schedules that give each work-item a few elements of the output, in the order of its memory: maps
// and windows.
#include <algorithm>
#include <numeric>

#include "codegen/schedule/common/elements.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/common/window_tile.h"
#include "codegen/schedule/gpu/schedules.h"
#include "codegen/schedule/gpu/teams.h"
#include "codegen/schedule/gpu/transposition.h"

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

void launch_part(KernelWriter& writer, Value value, const Part& part, const Target& target) {
  // Of narrower elements, twice as many fill an access.
  const int64_t run = size_of(writer.output_type().dtype) < 4 ? 2 * kRun : kRun;
  launch_over_runs(writer.builder(), count_of(part.dimensions), run, target, [&](const Index& position) {
    write_map_element(writer, value, moved(writer.point(part.origin), part.dimensions, position));
  });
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
    launch_part(trial, source.body.outputs().front(), candidate, target);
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
  if (parts.size() == 1 && launch_transposing(writer, source, target)) return;
  for (const Part& part : parts) launch_part(writer, source.body.outputs().front(), part, target);
}

void launch_copy(KernelWriter& writer, Value value, const Target& target) {
  launch_part(writer, value, whole_output(writer), target);
}

void launch_window(KernelWriter& writer, const Node& anchor, const Target& target) {
  const Part whole = whole_output(writer);
  const int64_t run = whole.dimensions.empty() ? 1 : std::gcd(kRun, whole.dimensions.back().extent);
  launch_over_runs(writer.builder(), count_of(whole.dimensions), run, target, [&](const Index& position) {
    write_window_tile(writer, anchor, moved(writer.point(whole.origin), whole.dimensions, position), 1, 1);
  });
}

}  // namespace spanlight::codegen::gpu
