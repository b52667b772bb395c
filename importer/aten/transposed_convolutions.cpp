// Transposed convolutions. Along an axis, input `i` times tap `t` lands on output `i * stride + t *
// dilation`.
//
// The outputs with one remainder by the stride form a phase, and each phase is a plain convolution with just
// the taps that land on it. With stride 2 and taps a, b, c:
//
//     output   0      1      2             3      4
//              x0 a   x0 b   x0 c + x1 a   x1 b   x1 c      phase 0 has the taps a and c, and phase 1 has b
//
// Phases with equally many taps run as one convolution. None is padded with a tap of 0 to match another,
// since that would carry a NaN or an infinity of the input to outputs that it never reaches.
//
// The input is still padded with zeros at its borders, which an infinite weight turns into NaN. So weights
// that come from the model's inputs, and may hold anything, take a slower way that pads nothing: a pointwise
// convolution multiplies each input by each tap, and each output sums the products that land on it.
#include <numeric>
#include <unordered_set>

#include "core/support/error.h"
#include "importer/aten/convolutions.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// Neighbouring phases whose convolutions have one form.
struct Phases {
  int64_t count = 1;
  /// Of each phase.
  int64_t taps = 0;
  /// The first phase's first tap. Each next phase starts one tap later.
  int64_t first_tap = 0;
  /// How many strides past its input that tap lands.
  int64_t shift = 0;
};

/// The distance between two taps of a phase.
int64_t tap_step(const Convolution& conv, int64_t axis) {
  return conv.stride[axis] / std::gcd(conv.stride[axis], conv.dilation[axis]);
}

std::vector<Phases> phases_along(const Convolution& conv, int64_t axis) {
  constexpr int64_t kLongestStride = 1 << 16;
  const int64_t stride = conv.stride[axis];
  const int64_t taps = conv.weight.size(2 + axis);
  const int64_t step = tap_step(conv, axis);
  require(stride <= kLongestStride, "its stride is over ", kLongestStride);
  std::vector<Phases> single(stride);
  for (int64_t tap = 0; tap < std::min(step, taps); ++tap) {
    const int64_t landing = tap * conv.dilation[axis];
    single[landing % stride] = {
        .taps = (taps - tap + step - 1) / step, .first_tap = tap, .shift = landing / stride};
  }
  std::vector<Phases> runs;
  for (const Phases& next : single) {
    const bool has_same_form =
        !runs.empty() && runs.back().taps == next.taps && runs.back().shift == next.shift;
    if (has_same_form && (next.taps == 0 || next.first_tap == runs.back().first_tap + runs.back().count)) {
      ++runs.back().count;
    } else {
      runs.push_back(next);
    }
  }
  return runs;
}

/// The weight as a plain convolution along `at` takes it, with a filter for each of its own and each phase.
Term taps_of(const Term& weight, int64_t at, const Phases& phases, int64_t step) {
  std::vector<Term> each;
  for (int64_t phase = 0; phase < phases.count; ++phase)
    each.push_back(weight.slice(at, phases.first_tap + phase, phases.taps, step).flip(at));
  return stack(each, 1).replace_axes(0, 2, {times(weight.size(0), phases.count)});
}

/// `conv` is a plain convolution along the axes before `axis`, and still a transposed one along the others.
/// Its weight starts with the filters. The result has these `lengths`.
Term convolve_phases(const Convolution& conv, int64_t axis, const Shape& lengths) {
  if (axis == conv.axes()) return convolve(conv);
  const int64_t at = 2 + axis;
  const int64_t stride = conv.stride[axis];
  const int64_t filters = conv.weight.size(0);
  // A block is one output of each phase. The padding cuts whole blocks off, and then a part of one.
  const int64_t first_block = conv.before[axis] / stride;
  const int64_t cut = conv.before[axis] % stride;
  Shape blocks = lengths;
  blocks[axis] = (cut + lengths[axis] + stride - 1) / stride;

  std::vector<Term> parts;
  for (const Phases& phases : phases_along(conv, axis)) {
    if (phases.taps == 0) {
      const Term bias = conv.bias ? conv.bias->with_trailing(conv.axes() + 1) : conv.x.like(0);
      Shape shape = joined({conv.x.size(0), filters}, blocks);
      shape.insert(shape.begin() + at + 1, phases.count);
      parts.push_back(bias.broadcast(shape));
      continue;
    }
    Convolution plain = conv;
    plain.weight = taps_of(conv.weight, at, phases, tap_step(conv, axis));
    if (conv.bias) plain.bias = repeat_each(*conv.bias, 0, phases.count);
    plain.stride[axis] = 1;
    plain.dilation[axis] /= std::gcd(stride, conv.dilation[axis]);
    const int64_t before = phases.shift + plain.reach(axis) - first_block;
    const int64_t after = first_block + blocks[axis] - phases.shift - conv.x.size(at);
    plain.before[axis] = std::max<int64_t>(before, 0);
    plain.after[axis] = std::max<int64_t>(after, 0);
    Shape computed = lengths;
    computed[axis] = conv.x.size(at) + plain.before[axis] + plain.after[axis] - plain.reach(axis);
    parts.push_back(convolve_phases(plain, axis + 1, computed)
                        .slice(at, plain.before[axis] - before, blocks[axis])
                        .replace_axes(1, 1, {filters, phases.count})
                        .move_axis(2, at + 1));
  }
  return concat(parts, at + 1)
      .replace_axes(at, 2, {times(blocks[axis], stride)})
      .slice(at, cut, lengths[axis]);
}

/// The products that may reach each output along one axis of a transposed convolution, as [outputs, terms].
struct Sources {
  Term input;
  Term tap;
  Term is_real;
};

Sources sources_along(const Convolution& conv, int64_t axis, int64_t outputs) {
  const int64_t inputs = conv.x.size(2 + axis);
  const int64_t taps = conv.weight.size(2 + axis);
  // Without dilation, only every `stride`-th tap can reach an output.
  const int64_t step = conv.dilation[axis] == 1 ? conv.stride[axis] : 1;
  Builder& builder = conv.x.builder();
  const Term output = iota(builder, outputs).unsqueeze(1) + static_cast<double>(conv.before[axis]);
  const Term first_tap = op("remainder", {output, output.like(step)});
  const Term tap = first_tap + iota(builder, (taps + step - 1) / step) * static_cast<double>(step);
  const Term start = output - tap * static_cast<double>(conv.dilation[axis]);
  const auto stride = static_cast<double>(conv.stride[axis]);
  const Term input = clamp(start / stride, 0, static_cast<double>(inputs - 1));
  const Term is_hit = op("eq", {input * stride, start});
  return {input, clamp(tap, 0, static_cast<double>(taps - 1)), is_hit & (tap < static_cast<double>(taps))};
}

/// Every input position times every tap, as [N, positions..., group, taps..., filter] in the compute type.
Term products_with_taps(const Convolution& conv) {
  const Shape positions = part_of(conv.x.shape(), 2);
  const Shape taps = part_of(conv.weight.shape(), 2);
  const int64_t channels = conv.weight.size(0) / conv.groups;
  const int64_t filters = conv.weight.size(1);
  const Term weight = conv.weight.reshape({conv.groups, channels, filters, element_count(taps)})
                          .swap_axes(1, 3)
                          .reshape({times(times(conv.groups, element_count(taps)), filters), channels, 1, 1});
  const Term images = conv.x.replace_axes(
      2, conv.axes(), {element_count(part_of(positions, 0, conv.axes() - 1)), positions.back()});
  const Attributes pointwise{
      {"stride", Shape{1, 1}}, {"padding", Shape(4)}, {"dilation", Shape{1, 1}}, {"groups", conv.groups}};
  return op("conv2d", {images, weight}, with_wide_result(images, pointwise))
      .move_axis(1, -1)
      .replace_axes(1, 3, joined(joined(positions, {conv.groups}), joined(taps, {filters})));
}

Term sum_of_products(const Convolution& conv, const Shape& lengths) {
  const int64_t axes = conv.axes();
  // The indices broadcast to [outputs..., terms..., group].
  std::vector<Term> indices(2 * axes + 1, iota(conv.x.builder(), conv.groups));
  std::vector<Term> masks;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Sources sources = sources_along(conv, axis, lengths[axis]);
    Shape shape(indices.size(), 1);
    shape[axis] = sources.tap.size(0);
    shape[axes + axis] = sources.tap.size(1);
    indices[axis] = sources.input.reshape(shape);
    indices[axes + 1 + axis] = sources.tap.reshape(shape);
    masks.push_back(sources.is_real.reshape(joined(shape, {1})));
  }
  Term terms = products_with_taps(conv).gather(indices, 1);
  for (const Term& is_real : masks) terms = where(is_real, terms, 0);
  Term sums = terms.reduce("sum", axes_between(1 + axes, 1 + (2 * axes)));
  const Shape filters = part_of(sums.shape(), 1 + axes);
  if (conv.bias) sums = sums + conv.bias->widened().reshape(filters);
  return sums.to(conv.x.dtype()).replace_axes(1 + axes, 2, {element_count(filters)}).move_axis(-1, 1);
}

bool depends_on_an_input(const Term& term) {
  std::unordered_set<NodeId> seen;
  for (std::vector<Value> waiting{term.value()}; !waiting.empty();) {
    const Node& node = term.builder().producer(waiting.back());
    waiting.pop_back();
    if (node.is("input")) return true;
    if (seen.insert(node.id).second) waiting.insert(waiting.end(), node.inputs.begin(), node.inputs.end());
  }
  return false;
}

}  // namespace

Term convolve_transposed(const Convolution& conv, const Shape& output_padding) {
  require(conv.groups > 0 && conv.weight.size(0) == conv.x.size(1), "its weight ", conv.weight.shape(),
          " does not fit ", conv.x.shape());
  Shape lengths;
  for (int64_t axis = 0; axis < conv.axes(); ++axis) {
    require(conv.stride[axis] > 0 && conv.dilation[axis] > 0, "its stride and dilation must be positive");
    require(conv.before[axis] >= 0, "its padding is negative");
    lengths.push_back(times(conv.x.size(2 + axis) - 1, conv.stride[axis]) + conv.reach(axis) + 1 -
                      conv.before[axis] - conv.after[axis] + output_padding[axis]);
  }
  if (depends_on_an_input(conv.weight)) return sum_of_products(conv, lengths);
  Convolution by_filter = conv;
  by_filter.weight = conv.weight.replace_axes(0, 1, {conv.groups, conv.weight.size(0) / conv.groups})
                         .swap_axes(1, 2)
                         .replace_axes(0, 2, {times(conv.weight.size(1), conv.groups)});
  return convolve_phases(by_filter, 0, lengths);
}

}  // namespace spanlight::aten
