// The schedule of a window op with the convolutions before and after it. A task is a line of the
// output. A thread goes down the image and keeps only the lines that are still needed, so the wide tensors
// between them never leave the cache.
#include <algorithm>

#include "codegen/loops/operations.h"
#include "codegen/schedule/cpu/lines.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "core/ops/window.h"

namespace spanlight::codegen {
namespace {

/// A strip of single pixels would compute each of its inputs as many times as the window has taps.
constexpr int64_t kNarrowestStrip = 2;

/// Into how many equal strips to cut lines, where there are fewer of those than threads.
int64_t count_strips(int64_t lines, int64_t width, int64_t threads) {
  int64_t strips = 1;
  for (int64_t more = 2; lines * strips < threads && width / more >= kNarrowestStrip; ++more) {
    if (width % more == 0) strips = more;
  }
  return strips;
}

/// A strip of the input that holds all that a strip of the output reads.
Strip strip_read_by(ProgramBuilder& builder, const WindowAxis& width, const Strip& strip) {
  if (strip.width == width.output) return {0, width.input};
  const int64_t reach = std::min(width.input, ((strip.width - 1) * width.stride) + width.reach());
  const Index first = builder.maximum((strip.first * width.stride) - width.before, 0);
  return {builder.minimum(first, width.input - reach), reach};
}

/// Keeps the latest `count` lines of a value.
void hold_lines(KernelWriter& writer, Value value, int64_t count, AddressSpace space) {
  const TensorType& type = writer.type(value);
  writer.hold(
      value, {type.dtype, {1, type.shape[1], count, type.shape[3]}, Layout::permuted({0, 2, 3, 1})},
      [count](const Coordinates& at) { return Coordinates{0, at[1], at[2] % count, at[3]}; }, space);
}

/// Visits the lines of the input that `line` reads, but for those that are kept from the line above.
void for_each_new_line(ProgramBuilder& builder, const WindowAxis& height, Expr has_line_above,
                       const Index& line, const ProgramBuilder::LoopBody& body) {
  const Index top = (line * height.stride) - height.before;
  const int64_t shared = std::max<int64_t>(0, height.reach() - height.stride);
  const Index kept =
      as_index(select(has_line_above, builder.integer(shared), builder.integer(0)), {0, shared});
  builder.loop(builder.maximum(top + kept, 0), builder.minimum(top + height.reach(), height.input), body,
               height.stride);
}

}  // namespace

LoopProgram schedule_window_chain(const KernelSource& source, const Target& target) {
  KernelWriter writer(source);
  ProgramBuilder& builder = writer.builder();
  const std::vector<const Node*> anchors = anchors_of(source.body);
  const Node& window = source.anchor();
  const Node* before = anchors.front() == &window ? nullptr : anchors.front();
  const Node* after = anchors.back() == &window ? nullptr : anchors.back();
  const auto axes = window_of({source.body.types(window.inputs), window.attributes});
  const WindowAxis& height = axes[0];
  const WindowAxis& width = axes[1];
  const int64_t images = window.type().shape[0];
  const int64_t strips = count_strips(images * height.output, width.output, target.threads);
  const Shape tasks{images, strips, height.output};
  builder.describe(
      "Schedule: a window and its neighbours, line by line, with what lies between them in the cache");
  builder.describe(
      cat("Tasks: ", element_count(tasks), ", each of ", width.output / strips, " pixels of a line"));

  builder.phase(element_count(tasks), [&](const Index& task) {
    const Coordinates digits = unflatten(task, tasks);
    const Index& image = digits[0];
    const Strip strip{digits[1] * (width.output / strips), width.output / strips};
    const Index& line = digits[2];
    const Value output = source.body.outputs().front();
    if (after != nullptr) hold_lines(writer, after->inputs[0], 1, AddressSpace::Private);
    if (before != nullptr) {
      hold_lines(writer, window.inputs[0], height.reach(), AddressSpace::Kept);
      writer.aim_at(window.inputs[0]);
      const Expr follows = equal(builder.value(previous_task(builder, task) + 1), builder.value(task));
      for_each_new_line(builder, height, follows & builder.less(0, line), line, [&](const Index& needed) {
        convolution_lines(writer, *before, strip_read_by(builder, width, strip), target)(image, needed);
      });
    }
    writer.aim_at(after != nullptr ? after->inputs[0] : output);
    window_lines(writer, window, strip, target)(image, line);
    writer.aim_at(output);
    if (after != nullptr) convolution_lines(writer, *after, strip, target)(image, line);
  });
  return builder.finish();
}

}  // namespace spanlight::codegen
