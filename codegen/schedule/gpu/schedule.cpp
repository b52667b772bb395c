#include "codegen/schedule/gpu/schedule.h"

#include <algorithm>
#include <bit>

#include "codegen/schedule/gpu/schedules.h"

namespace spanlight::codegen {
namespace {

void write_launches(KernelWriter& writer, const KernelSource& source, const Target& target) {
  const Node& anchor = source.anchor();
  switch (source.plan.kind) {
    case KernelKind::Map:
      return gpu::launch_map(writer, source, target);
    case KernelKind::Reduce:
      return gpu::launch_reduce(writer, anchor, target);
    case KernelKind::Scan:
      return gpu::launch_scan(writer, anchor, target);
    case KernelKind::Scatter:
      return gpu::launch_scatter(writer, anchor, target);
    case KernelKind::Sort:
      return gpu::launch_sort(writer, anchor, target);
    case KernelKind::Window:
      return gpu::launch_window(writer, anchor, target);
    case KernelKind::Matmul:
    case KernelKind::Convolution:
    case KernelKind::Winograd:
      return gpu::launch_product(writer, anchor, target);
    case KernelKind::Attention:
      return gpu::launch_attention(writer, target);
    default:
      fail("There is no GPU schedule for a kernel such as ", source.name);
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

void require_within_limits(const LoopProgram& program, const Target& target) {
  const auto is_float64 = [](const Instruction& instruction) {
    return instruction.type.dtype == DType::Float64;
  };
  require(target.has_float64 ||
              std::none_of(program.instructions.begin(), program.instructions.end(), is_float64),
          "The kernel ", program.name, " computes in float64, which this device lacks. Place it on the CPU.");
  for (const Phase& phase : program.phases) {
    const int64_t parameters = std::ssize(parameters_of(program, phase));
    require(parameters <= target.parameters, "The kernel ", program.name, " needs ", parameters,
            " buffers at once, and this device takes ", target.parameters, ". Place it on the CPU.");
  }
}

}  // namespace

LoopProgram schedule_for_gpu(const KernelSource& source, const Target& target) {
  Target rounded = target;
  rounded.group_size = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(target.group_size)));
  KernelWriter writer(source, target.has_float64 ? DType::Float64 : DType::Float32);
  use_constant_memory(source.body, target, writer.builder());
  if (writer.output_type().elements() > 0) write_launches(writer, source, rounded);
  LoopProgram program = writer.builder().finish();
  for (const Phase& phase : program.phases)
    program.description.push_back(cat("Launch: ", phase.tasks, " × ", phase.group_size, " work-items"));
  require_within_limits(program, target);
  return program;
}

}  // namespace spanlight::codegen
