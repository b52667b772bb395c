#include "codegen/schedule/gpu/schedule.h"

#include <algorithm>
#include <bit>

#include "codegen/schedule/elements.h"
#include "codegen/schedule/gpu/schedules.h"
#include "core/ops/window.h"

namespace spanlight::codegen {
namespace {

void write_launches(KernelWriter& writer, const KernelSource& source, const Target& target) {
  const Node* anchor = anchor_of(source.body);
  if (anchor == nullptr) return gpu::launch_map(writer, source, target);
  if (is_window(source.body, *anchor)) return gpu::launch_window(writer, *anchor, target);
  switch (anchor->op->op_class) {
    case OpClass::Reduce:
      return gpu::launch_reduce(writer, *anchor, target);
    case OpClass::Scan:
      return gpu::launch_scan(writer, *anchor, target);
    case OpClass::Scatter:
      return gpu::launch_scatter(writer, *anchor, target);
    case OpClass::Sort:
      return gpu::launch_sort(writer, *anchor, target);
    case OpClass::Contraction:
      return gpu::launch_product(writer, *anchor, target);
    default:
      fail("The kernel ", source.name, " holds the op ", anchor->op_name(),
           ", for which there is no GPU schedule");
  }
}

/// The inputs that ask for constant memory get it in their order, while there is room.
void use_constant_memory(const Graph& body, const Target& target, ProgramBuilder& builder) {
  int64_t bytes_left = target.constant_bytes;
  int64_t buffers_left = target.constant_buffers;
  for (size_t index = 0; index < body.inputs().size(); ++index) {
    const Node& input = body[body.inputs()[index]];
    if (input.device.memory_scope != "constant" || buffers_left == 0 || input.type().bytes() > bytes_left)
      continue;
    builder.move_buffer(index, AddressSpace::Constant);
    bytes_left -= input.type().bytes();
    --buffers_left;
  }
}

void require_within_limits(const Program& program, const Target& target) {
  const auto is_float64 = [](const Instruction& instruction) {
    return instruction.type.dtype == DType::Float64;
  };
  require(target.has_float64 ||
              std::none_of(program.instructions.begin(), program.instructions.end(), is_float64),
          "The kernel ", program.name, " computes in float64, which this device lacks. Place it on the CPU.");
  for (const Stage& stage : program.stages) {
    const int64_t parameters = std::ssize(parameters_of(program, stage));
    require(parameters <= target.parameters, "The kernel ", program.name, " needs ", parameters,
            " buffers at once, and this device takes ", target.parameters, ". Place it on the CPU.");
  }
}

}  // namespace

Program schedule_for_gpu(const KernelSource& source, const Target& target) {
  Target rounded = target;
  rounded.group_size = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(target.group_size)));
  KernelWriter writer(source, target.has_float64 ? DType::Float64 : DType::Float32);
  use_constant_memory(source.body, target, writer.builder());
  if (writer.output_type().elements() > 0) write_launches(writer, source, rounded);
  Program program = writer.builder().finish();
  for (const Stage& stage : program.stages)
    program.choices.push_back(cat("Launch: ", stage.tasks, " × ", stage.group_size, " work-items"));
  require_within_limits(program, target);
  return program;
}

}  // namespace spanlight::codegen
