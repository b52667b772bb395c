#include "codegen/schedule/gpu/transposition.h"

#include <algorithm>

#include "codegen/loops/operations.h"
#include "codegen/loops/warps.h"
#include "codegen/schedule/common/squares.h"
#include "codegen/schedule/gpu/teams.h"

namespace spanlight::codegen::gpu {
namespace {

/// One more than the side puts each element of a column in a bank of its own.
constexpr int64_t kPitch = kWarp + 1;

/// How many of the map's loads are scattered when neighbouring items take neighbours along a run. A vector's
/// lanes stand in for the items.
int64_t scattered_loads(const KernelSource& source, const Dimensions& run) {
  KernelWriter trial(source);
  ProgramBuilder& builder = trial.builder();
  builder.phase(1, [&](const Index&) {
    const Index lane = builder.lane(kWarp, std::min(kWarp, count_of(run)));
    trial.element(trial.output(), moved(trial.point(Coordinates(trial.output_type().rank())), run, lane));
  });
  const LoopProgram& program = builder.program();
  return std::ranges::count_if(program.instructions, [&](const Instruction& instruction) {
    return instruction.opcode == Opcode::Load && program[instruction.operands[1]].type.lanes > 1;
  });
}

void launch_squares(KernelWriter& writer, const Transposition& way, const Target& target) {
  ProgramBuilder& builder = writer.builder();
  const int64_t lines_at_once = std::min(kWarp, target.group_size / kWarp);
  const Scratch square(builder, AddressSpace::Local, compute_type(writer.output_type().dtype),
                       kWarp * kPitch);
  builder.describe("Schedule: a map, by squares that are transposed in local memory");
  builder.launch(way.squares(), kWarp * lines_at_once, [&](const Index& group, const Index& item) {
    const Coordinates place = way.place_of(group);
    const Point corner = moved(writer.point(Coordinates(writer.output_type().rank())), way.outer, place[0]);
    const auto visit = [&](const Index& read, const Index& written,
                           const std::function<void(const Point&, const Index& slot)>& body) {
      if_below(builder, (place[1] * kWarp) + read, count_of(way.reading), [&](const Index& along) {
        if_below(builder, (place[2] * kWarp) + written, count_of(way.writing), [&](const Index& across) {
          body(moved(moved(corner, way.reading, along), way.writing, across), (written * kPitch) + read);
        });
      });
    };
    const auto line_of = [&](const Index& turn) { return (turn * lines_at_once) + (item / kWarp); };
    builder.unrolled_loop(kWarp / lines_at_once, [&](const Index& turn) {
      visit(item % kWarp, line_of(turn), [&](const Point& point, const Index& slot) {
        square.set(slot, writer.element(writer.output(), point));
      });
    });
    builder.barrier();
    builder.unrolled_loop(kWarp / lines_at_once, [&](const Index& turn) {
      visit(line_of(turn), item % kWarp,
            [&](const Point& point, const Index& slot) { writer.store_output(point, square.get(slot)); });
    });
  });
}

}  // namespace

bool launch_transposing(KernelWriter& writer, const KernelSource& source, const Target& target) {
  const TensorType& output = writer.output_type();
  const bool fits = target.group_size >= kWarp &&
                    kWarp * kPitch * size_of(compute_type(output.dtype)) <= target.local_bytes;
  if (!fits || output.layout.panel > 0 || !may_reorder(source.body)) return false;
  std::vector<Transposition> ways = transpositions_of(output, kWarp);
  std::erase_if(ways, [&](const Transposition& way) {
    // So few squares would leave most compute units idle, and their operands fit any cache.
    return 2 * way.squares() < target.compute_units ||
           scattered_loads(source, way.reading) >= scattered_loads(source, way.writing);
  });
  if (ways.empty()) return false;
  launch_squares(writer, std::ranges::min(ways, {}, &Transposition::squares), target);
  return true;
}

}  // namespace spanlight::codegen::gpu
