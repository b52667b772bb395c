// The schedules that write their output in the order of its memory: maps, and scatters, which start as one.
#include "codegen/schedule/common/elements.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/transposition.h"
#include "core/runtime/brief_kernels.h"
#include "core/runtime/in_place.h"

namespace spanlight::codegen {
namespace {

std::vector<Sweep> sweeps_over(const TensorType& output, const Target& target) {
  const Dimensions dimensions = dimensions_of(output);
  std::vector<Sweep> sweeps{scalar_sweep(dimensions)};
  if (output.elements() <= kFewElements) return sweeps;
  for (Sweep& sweep : vector_sweeps(dimensions, target.lanes(DType::Float32))) {
    // A run stays within one panel.
    if (output.layout.panel == 0 || sweep.inner.size() == (output.layout.interleave > 1 ? 2 : 1))
      sweeps.push_back(std::move(sweep));
  }
  return sweeps;
}

void write_map(KernelWriter& writer, Value value, const Sweep& sweep) {
  writer.builder().describe("Schedule: a map, in the order of the output's memory");
  sweep_in_parallel(writer.builder(), sweep, writer.output_type().rank(), 1,
                    [&](const Point& point, const Index&) { write_map_element(writer, value, point); });
}

void write_map(KernelWriter& writer, Value value, const Transposition& way) {
  constexpr int64_t kSquaresInTask = 16;
  ProgramBuilder& builder = writer.builder();
  const int64_t tasks = ceil_divide(way.squares(), kSquaresInTask);
  builder.describe("Schedule: a map, by squares that are transposed in registers");
  builder.describe(
      cat("Tasks: ", tasks, ", over ", way.squares(), " squares of ", way.lanes, " × ", way.lanes));
  builder.phase(tasks, [&](const Index& task) {
    const Index first = task * kSquaresInTask;
    const auto write = [&](const Index& square) {
      write_square(writer, value, way, writer.point(Coordinates(writer.output_type().rank())), square);
    };
    builder.loop(first, builder.minimum(first + kSquaresInTask, way.squares()), write,
                 std::min(kSquaresInTask, way.squares()));
  });
}

/// One task applies all updates, since several may meet in one element and their order counts.
void write_updates(KernelWriter& writer, const Node& scatter, const Target& target) {
  const Shape shape = updates_shape(writer.body(), scatter);
  const int64_t indexed_end = scatter.attributes["axis"].integer() + std::ssize(scatter.inputs) - 2;
  Sweep sweep = scalar_sweep(dimensions_of({scatter.type().dtype, shape, {}}));
  // Lanes along an axis that no index picks never meet.
  if (indexed_end < scatter.type().rank() && shape.back() > 1 &&
      sweep.elements() >= target.lanes(DType::Float32))
    sweep.lanes = target.lanes(DType::Float32);
  writer.builder().describe("Updates: in their order, on one thread");
  writer.builder().phase(1, [&](const Index&) {
    sweep_in_order(writer.builder(), sweep, writer.point(Coordinates(shape.size())),
                   [&](const Point& point, const Index&) { write_update(writer, scatter, point); });
  });
}

}  // namespace

LoopProgram schedule_map(const KernelSource& source, const Target& target) {
  const Value output = source.body.outputs().front();
  const std::vector<Sweep> sweeps = sweeps_over(source.body.type(output), target);
  std::vector<Transposition> transpositions;
  if (may_reorder(source.body) && !is_brief(source.plan.choices))
    transpositions = transpositions_in_registers(source.body.type(output), target.lanes(DType::Float32));
  return cheapest_of(source, sweeps.size() + transpositions.size(), [&](KernelWriter& writer, size_t way) {
    if (way < sweeps.size()) return write_map(writer, output, sweeps[way]);
    write_map(writer, output, transpositions[way - sweeps.size()]);
  });
}

LoopProgram schedule_scatter(const KernelSource& source, const Node& anchor, const Target& target) {
  require(source.body.outputs().front() == anchor.value(), "The scatter in ", source.name,
          " cannot have an epilogue");
  if (writes_in_place(source.plan)) {
    KernelWriter writer(source);
    writer.builder().describe("Schedule: a scatter into its operand's own memory");
    write_updates(writer, anchor, target);
    return writer.builder().finish();
  }
  const std::vector<Sweep> sweeps = sweeps_over(anchor.type(), target);
  return cheapest_of(source, sweeps.size(), [&](KernelWriter& writer, size_t way) {
    write_map(writer, anchor.inputs[0], sweeps[way]);
    write_updates(writer, anchor, target);
  });
}

}  // namespace spanlight::codegen
