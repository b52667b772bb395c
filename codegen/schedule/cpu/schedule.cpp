#include "codegen/schedule/cpu/schedule.h"

#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/cpu/lines.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/tiled_product.h"

namespace spanlight::codegen {
namespace {

LoopProgram schedule_matmul(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  write_product(writer.builder(), matmul_product(writer, anchor), target);
  return writer.builder().finish();
}

LoopProgram schedule_convolution(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  const bool goes_by_lines = is_thin_convolution(source.body, anchor, target) &&
                             writer.builder().choose("by_lines", {{1}, {0}})[0] != 0;
  if (goes_by_lines) {
    write_thin_convolution(writer, anchor, target);
  } else {
    write_product(writer.builder(), convolution_product(writer, anchor), target);
  }
  return writer.builder().finish();
}

}  // namespace

LoopProgram schedule(const KernelSource& source, const Target& target) {
  const Node& anchor = source.anchor();
  switch (source.plan.kind) {
    case KernelKind::Map:
      return schedule_map(source, target);
    case KernelKind::Reduce:
      return schedule_reduce(source, anchor, target);
    case KernelKind::Scan:
      return schedule_scan(source, anchor, target);
    case KernelKind::Scatter:
      return schedule_scatter(source, anchor, target);
    case KernelKind::Sort:
      return schedule_sort(source, anchor);
    case KernelKind::Matmul:
      return schedule_matmul(source, anchor, target);
    case KernelKind::Convolution:
      return schedule_convolution(source, anchor, target);
    case KernelKind::Winograd:
      return schedule_winograd(source, anchor, target);
    case KernelKind::Window:
      return schedule_window(source, anchor, target);
    case KernelKind::Attention:
      return schedule_attention(source, target);
    case KernelKind::WindowChain:
      return schedule_window_chain(source, target);
    case KernelKind::Call:
      break;
  }
  fail("The kernel ", source.name, " is a library's, and has no schedule");
}

}  // namespace spanlight::codegen
