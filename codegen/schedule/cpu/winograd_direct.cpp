#include "codegen/schedule/cpu/winograd_direct.h"

#include <algorithm>

#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/cpu/short_numbers.h"
#include "core/ops/winograd.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kTaps = kWinogradTaps * kWinogradTaps;
/// The lines of a tile that are summed together. Their sums fit the registers of every target.
constexpr int64_t kLinesAtOnce = 2;

/// Takes bits as `are_long` does.
Expr are_not_zeros(Expr bits) { return differ(bits << 1, bits.like(0)); }

}  // namespace

DirectTiles::DirectTiles(KernelWriter& writer, const Node& anchor, int64_t lanes)
    : writer_(&writer),
      builder_(&writer.builder()),
      anchor_(&anchor),
      tile_(winograd_tile(anchor.attributes)),
      lanes_(lanes),
      window_(window_of({writer.body().types(anchor.inputs), anchor.attributes})),
      channels_(writer.type(anchor.inputs[0]).shape[1]),
      channel_stride_(writer.type(anchor.inputs[0]).strides()[1]),
      zeros_(builder_->add_buffer(
          {"padding", AddressSpace::Zeros, DType::Float32, channels_ * channel_stride_})),
      sums_(builder_->add_buffer({"direct", AddressSpace::Private, DType::Float32, tile_ * tile_ * lanes})) {}

Expr DirectTiles::input_pixel(const Coordinates& corner, const Index& y, const Index& x) const {
  const Value input = anchor_->inputs[0];
  const Index row = corner[1] + y - window_[0].before;
  const Index column = corner[2] + x - window_[1].before;
  const Expr is_row_inside = builder_->inside(row, window_[0].input);
  const Expr is_inside = is_row_inside & builder_->inside(column, window_[1].input);
  const Expr pixel = offset(writer_->address(input), writer_->offset(input, {corner[0], 0, row, column}));
  return select(is_inside, pixel, builder_->address(zeros_));
}

Index DirectTiles::outputs_along(size_t axis, const Coordinates& corner) const {
  return builder_->minimum(tile_, Index(window_[axis].output) - corner[axis + 1]);
}

Expr DirectTiles::weight(const Index& filter, const Index& tap, const Index& channel) const {
  return writer_->element(anchor_->inputs[1], {{filter, channel, tap / kWinogradTaps, tap % kWinogradTaps},
                                               builder_->less(filter, anchor_->type().shape[1])});
}

void DirectTiles::collect_bits(Expr pixel, const Variable& bits) const {
  builder_->loop(0, ceil_divide(channels_, lanes_), [&](const Index& vector) {
    const Index channel = (vector * lanes_) + builder_->lane(lanes_);
    const Expr inputs = load(pixel, channel * channel_stride_, builder_->less(channel, channels_));
    bits.set(bits.get() | bitcast(inputs, DType::Int32));
  });
}

Expr DirectTiles::has_short_inputs(const Coordinates& corner) const {
  const Variable bits(builder_->integer(0, DType::Int32), lanes_);
  // One pixel nearly always settles it. This one is seldom padding.
  const auto first_inside = [&](size_t axis) { return std::min(window_[axis].before, kWinogradTaps - 1); };
  collect_bits(input_pixel(corner, first_inside(0), first_inside(1)), bits);
  builder_->branch(!any(are_long(bits.get())), [&] {
    const int64_t side = winograd_side(tile_);
    builder_->loop(0, side, [&](const Index& y) {
      builder_->loop(0, side, [&](const Index& x) { collect_bits(input_pixel(corner, y, x), bits); });
    });
  });
  const Expr all_bits = bits.get();
  const Expr are_short = !any(are_long(all_bits));
  return are_short & any(are_not_zeros(all_bits));
}

Expr DirectTiles::has_short_filter(const Index& filter) const {
  const Variable bits(builder_->integer(0, DType::Int32), lanes_);
  builder_->loop(0, kTaps, [&](const Index& tap) {
    builder_->loop(0, channels_, [&](const Index& channel) {
      const Expr weights = weight(filter, tap, channel);
      bits.set(bits.get() | bitcast(weights, DType::Int32));
    });
  });
  const Expr all_bits = bits.get();
  const Expr are_short = !are_long(all_bits);
  return any(are_short & are_not_zeros(all_bits));
}

std::vector<Variable> DirectTiles::sum_lines(const Coordinates& corner, const Index& first_line,
                                             const Index& filter) const {
  const int64_t count = kLinesAtOnce * tile_;
  std::vector<Variable> sums;
  for (int64_t index = 0; index < count; ++index)
    sums.emplace_back(builder_->real(0, DType::Float32), lanes_);
  builder_->loop(0, kTaps, [&](const Index& tap) {
    std::vector<Expr> pixels;
    for (int64_t index = 0; index < count; ++index) {
      pixels.push_back(input_pixel(corner, first_line + (tap / kWinogradTaps) + (index / tile_),
                                   (tap % kWinogradTaps) + (index % tile_)));
    }
    builder_->loop(0, channels_, [&](const Index& channel) {
      const Expr weights = weight(filter, tap, channel);
      for (int64_t index = 0; index < count; ++index) {
        const Expr input = load(pixels[index], channel * channel_stride_);
        sums[index].set(multiply_add(input, weights, sums[index].get()));
      }
    });
  });
  return sums;
}

void DirectTiles::convolve(const Coordinates& corner, const Index& filter) const {
  const Expr scratch = builder_->address(sums_);
  const auto slot = [&](const Index& y, const Index& x) {
    return (((y * tile_) + x) * lanes_) + builder_->lane(lanes_);
  };
  builder_->loop(0, tile_ / kLinesAtOnce, [&](const Index& group) {
    const std::vector<Variable> sums = sum_lines(corner, group * kLinesAtOnce, filter);
    for (int64_t index = 0; index < std::ssize(sums); ++index)
      store(scratch, slot(group * kLinesAtOnce, index), sums[index].get());
  });
  // Through memory, so that the epilogue's code is written once.
  builder_->loop(0, outputs_along(0, corner), [&](const Index& y) {
    builder_->loop(0, outputs_along(1, corner), [&](const Index& x) {
      const Point point{{corner[0], filter, corner[1] + y, corner[2] + x},
                        builder_->less(filter, anchor_->type().shape[1])};
      finish_convolution(*writer_, *anchor_, point, load(scratch, slot(y, x)));
    });
  });
}

}  // namespace spanlight::codegen
