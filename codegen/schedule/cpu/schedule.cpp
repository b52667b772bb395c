#include "codegen/schedule/cpu/schedule.h"

#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/cpu/lines.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "core/ops/gather_matmul.h"
#include "core/ops/pairing.h"
#include "core/ops/window.h"

namespace spanlight::codegen {
namespace {

LoopProgram schedule_matmul(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  write_product(writer.builder(), matmul_product(writer, anchor), target);
  return writer.builder().finish();
}

/// Finding a tap's rows takes as long as a few steps along its depth. So where a window is wider than the
/// image has channels, as a patch is, a tap becomes one channel of a line of the window.
Product with_long_taps(KernelWriter& writer, const Node& anchor, Product product) {
  const WindowAxis width = window_of({writer.body().types(anchor.inputs), anchor.attributes})[1];
  const int64_t channels = product.shape.depth;
  const bool is_padded = width.before + width.after > 0;
  if (is_padded || channels == 0 || width.taps <= channels || product.shape.interleave > 1) return product;
  product.left = [=, left = product.left, stride = product.depth_stride](const Index& group, const Index& row,
                                                                         const Index& tap) {
    RowStart start = left(group, row, tap / channels * width.taps);
    start.offset += tap % channels * stride;
    return start;
  };
  product.right = [=, right = product.right](const Index& group, const Index& tap, const Index& step,
                                             const Index& filter) {
    return right(group, (tap / channels * width.taps) + step, tap % channels, filter);
  };
  product.shape.taps = product.shape.taps / width.taps * channels;
  product.shape.depth = width.taps;
  product.taps_in_line = channels;
  product.depth_stride = writer.type(anchor.inputs[0]).strides()[3] * width.dilation;
  return product;
}

LoopProgram schedule_convolution(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  const bool goes_by_lines = is_thin_convolution(source.body, anchor, target) &&
                             writer.builder().choose("by_lines", {{1}, {0}})[0] != 0;
  if (goes_by_lines) {
    write_thin_convolution(writer, anchor, target);
  } else {
    write_product(writer.builder(), with_long_taps(writer, anchor, convolution_product(writer, anchor)),
                  target);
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
      return schedule_sort(source, anchor, target);
    case KernelKind::Matmul:
      if (anchors_of(source.body).size() > 1) return schedule_projections(source, target);
      if (anchor.is(kGatherMatmul)) return schedule_gather_matmul(source, anchor, target);
      if (is_paired(anchor)) return schedule_paired_product(source, anchor, target);
      return schedule_matmul(source, anchor, target);
    case KernelKind::Convolution:
      if (is_paired(anchor)) return schedule_paired_product(source, anchor, target);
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
