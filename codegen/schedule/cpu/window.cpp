// The schedule of pooling, and of a convolution that is depthwise or has narrow groups. A vector holds
// channels, and a tile is a few neighbouring pixels of one output row, which share the columns they read.
#include "core/ops/window.h"

#include <algorithm>

#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/common/window_tile.h"
#include "codegen/schedule/cpu/lines.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "core/ops/conv3d.h"

namespace spanlight::codegen {
namespace {

/// Two multipliers with a latency of four cycles need as many independent sums.
constexpr int64_t kWidestTile = 8;
constexpr int64_t kTasksPerThread = 8;

class WindowWriter {
 public:
  WindowWriter(KernelWriter& writer, const Node& anchor, int64_t lanes, int64_t widest)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        channels_(anchor.type().shape[1]),
        lanes_(channels_ == 1 ? 1 : lanes),
        pixel_lanes_(channels_ == 1 && anchor.is(kConv3d) ? lanes : 1) {
    const auto axes = window_of({writer.body().types(anchor.inputs), anchor.attributes});
    height_ = axes[0];
    width_ = axes[1];
    const int64_t in_line = ceil_divide(width_.output, pixel_lanes_);
    tile_ = ceil_divide(in_line, ceil_divide(in_line, widest)) * pixel_lanes_;
  }

  int64_t vectors() const { return ceil_divide(channels_, lanes_); }

  void write(int64_t threads) const {
    const int64_t images = anchor_->type().shape[0];
    const int64_t shares =
        std::min(vectors(), ceil_divide(threads * kTasksPerThread, images * height_.output));
    builder_->describe(
        cat("Schedule: a window, with ", pixel_lanes_ > 1 ? "pixels" : "channels", " in the vectors"));
    builder_->describe(
        cat("Tasks: ", images * height_.output * shares, ", each within one line of the output"));
    builder_->phase(images * height_.output * shares, [&](const Index& task) {
      const Coordinates digits = unflatten(task, {images, height_.output, shares});
      write_line(digits[0], digits[1], {0, width_.output}, {vectors(), shares, digits[2]});
    });
  }

  void write_line(const Index& image, const Index& line, const Strip& strip, const Portion& vectors) const {
    builder_->describe(cat("Window tile: ", tile_, " pixels × ", lanes_, " channels"));
    for_each_tile(strip, [&](const Index& x) {
      builder_->loop(
          vectors.begin, vectors.end,
          [&](const Index& vector) {
            const Index channel = (vector * lanes_) + builder_->lane(lanes_);
            const Point first{{image, channel, line, x + builder_->lane(pixel_lanes_)},
                              builder_->less(channel, channels_)};
            write_window_tile(*writer_, *anchor_, first, tile_ / pixel_lanes_, lanes_ * pixel_lanes_);
          },
          vectors.most);
    });
  }

 private:
  /// The tiles at each border get code of their own, so that the others test nothing.
  void for_each_tile(const Strip& strip, const ProgramBuilder::LoopBody& body) const {
    const int64_t tiles = ceil_divide(width_.output, tile_);
    const int64_t reach = (width_.taps - 1) * width_.dilation;
    const int64_t within =
        std::min(width_.output, ceil_divide(width_.input + width_.before - reach, width_.stride));
    const int64_t first_inner = std::min(tiles, ceil_divide(width_.before, width_.stride * tile_));
    const int64_t end_inner = std::max(first_inner, within / tile_);
    const Index first = strip.first / tile_;
    for (const auto& [begin, end] :
         {std::pair<int64_t, int64_t>{0, first_inner}, {first_inner, end_inner}, {end_inner, tiles}}) {
      builder_->loop(builder_->maximum(begin, first),
                     builder_->minimum(end, first + ceil_divide(strip.width, tile_)),
                     [&](const Index& tile) { body(tile * tile_); });
    }
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  int64_t channels_;
  /// A vector holds channels or, where a volume has only one, pixels.
  int64_t lanes_;
  int64_t pixel_lanes_;
  WindowAxis height_;
  WindowAxis width_;
  /// Pixels in a tile.
  int64_t tile_ = 1;
};

}  // namespace

WriteLine window_lines(KernelWriter& writer, const Node& anchor, const Strip& strip, const Target& target) {
  // No tile may lie in two strips.
  int64_t widest = kWidestTile;
  while (strip.width < anchor.type().shape[3] && strip.width % widest != 0) --widest;
  return [window = WindowWriter(writer, anchor, target.lanes(anchor.type().dtype), widest), strip](
             const Index& image, const Index& line) {
    window.write_line(image, line, strip, {window.vectors(), 1, 0});
  };
}

LoopProgram schedule_window(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  const int64_t widest = anchor.type().elements() <= kFewElements ? 1 : kWidestTile;
  WindowWriter(writer, anchor, target.lanes(anchor.type().dtype), widest).write(target.threads);
  return writer.builder().finish();
}

}  // namespace spanlight::codegen
