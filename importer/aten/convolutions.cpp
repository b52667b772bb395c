// Convolutions of one to three axes, plain and transposed, all as the IR's conv2d.
#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// Each list has one number a spatial axis.
struct Convolution {
  Term x;
  Term weight;
  std::optional<Term> bias;
  Shape stride;
  Shape before;
  Shape after;
  Shape dilation;
  int64_t groups = 1;

  int64_t axes() const { return weight.rank() - 2; }
  int64_t reach(int64_t axis) const { return times(dilation[axis], weight.size(2 + axis) - 1); }
};

Term convolve(Convolution conv);

Term convolve_1d(Convolution conv) {
  conv.x = conv.x.unsqueeze(2);
  conv.weight = conv.weight.unsqueeze(2);
  for (Shape* list : {&conv.stride, &conv.dilation}) list->insert(list->begin(), 1);
  for (Shape* list : {&conv.before, &conv.after}) list->insert(list->begin(), 0);
  return convolve(std::move(conv)).replace_axes(2, 1, {});
}

/// The taps along the depth become channels, and each output depth an image of the batch.
Term convolve_3d(Convolution conv) {
  const Term x = conv.x.pad(2, conv.before[0], conv.after[0]);
  const int64_t taps = conv.weight.size(2);
  require(conv.stride[0] > 0 && x.size(2) > conv.reach(0), "its kernel does not fit ", conv.x.shape());
  const int64_t depth = ((x.size(2) - conv.reach(0) - 1) / conv.stride[0]) + 1;
  conv.x = x.gather({window_positions(x.builder(), depth, conv.stride[0], taps, conv.dilation[0])}, 2)
               .swap_axes(1, 2)
               .replace_axes(0, 4, {times(x.size(0), depth), times(x.size(1), taps)});
  conv.weight = conv.weight.replace_axes(1, 2, {conv.weight.size(1) * taps});
  for (Shape* list : {&conv.stride, &conv.dilation, &conv.before, &conv.after}) list->erase(list->begin());
  return convolve(std::move(conv)).replace_axes(0, 1, {x.size(0), depth}).swap_axes(1, 2);
}

Term convolve(Convolution conv) {
  if (conv.axes() == 1) return convolve_1d(std::move(conv));
  if (conv.axes() == 3) return convolve_3d(std::move(conv));
  for (const int64_t axis : {0, 1}) {
    conv.x =
        conv.x.pad(2 + axis, std::min<int64_t>(conv.before[axis], 0), std::min<int64_t>(conv.after[axis], 0));
    conv.before[axis] = std::max<int64_t>(conv.before[axis], 0);
    conv.after[axis] = std::max<int64_t>(conv.after[axis], 0);
  }
  std::vector<Term> operands{conv.x, conv.weight};
  if (conv.bias) operands.push_back(*conv.bias);
  return op("conv2d", operands,
            {{"stride", conv.stride},
             {"padding", joined(conv.before, conv.after)},
             {"dilation", conv.dilation},
             {"groups", conv.groups}});
}

/// The products that may reach each output along one axis of a transposed convolution, as [outputs, terms].
struct Sources {
  Term input;
  Term tap;
  Term is_real;
};

Sources sources_along(const Convolution& conv, int64_t axis, int64_t output_padding) {
  const int64_t inputs = conv.x.size(2 + axis);
  const int64_t taps = conv.weight.size(2 + axis);
  require(conv.stride[axis] > 0 && conv.dilation[axis] > 0, "its stride and dilation must be positive");
  const int64_t outputs = times(inputs - 1, conv.stride[axis]) + conv.reach(axis) + 1 - conv.before[axis] -
                          conv.after[axis] + output_padding;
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

/// A pointwise convolution multiplies each input by each tap, and each output then sums the products that
/// land on it. A plain convolution of a padded input or kernel would be one step, but its zeros would carry
/// a NaN or an infinity to outputs that it never reaches.
Term convolve_transposed(const Convolution& conv, const Shape& output_padding) {
  require(conv.groups > 0 && conv.weight.size(0) == conv.x.size(1), "its weight ", conv.weight.shape(),
          " does not fit ", conv.x.shape());
  const int64_t axes = conv.axes();
  // The indices broadcast to [outputs..., terms..., group].
  std::vector<Term> indices(2 * axes + 1, iota(conv.x.builder(), conv.groups));
  std::vector<Term> masks;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Sources sources = sources_along(conv, axis, output_padding[axis]);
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

Term convolution(OpCall& call, bool transposed) {
  const Term x = call.self();
  const Term weight = call.tensor("weight");
  const int64_t axes = weight.rank() - 2;
  require(axes >= 1 && axes <= 3 && (x.rank() == axes + 1 || x.rank() == axes + 2), "its weight ",
          weight.shape(), " does not fit ", x.shape());
  const bool is_batch = x.rank() == axes + 2;
  Convolution conv{is_batch ? x : x.unsqueeze(0),
                   weight,
                   call.optional_tensor("bias"),
                   call.per_axis("stride", axes, {1}),
                   Shape(axes),
                   Shape(axes),
                   call.per_axis("dilation", axes, {1}),
                   call.integer("groups", 1)};
  if (!call["padding"].get_if<std::string>()) {
    conv.before = conv.after = call.per_axis("padding", axes, {0});
  } else if (call.text("padding") == "same") {
    for (int64_t axis = 0; axis < axes; ++axis) {
      conv.before[axis] = conv.reach(axis) / 2;
      conv.after[axis] = conv.reach(axis) - conv.before[axis];
    }
  }
  const Term result =
      transposed ? convolve_transposed(conv, call.per_axis("output_padding", axes, {0})) : convolve(conv);
  return is_batch ? result : result.replace_axes(0, 1, {});
}

}  // namespace

void add_convolutions(ConverterTable& table) {
  table.add(Gives::CopyInOrder, {
                                    {"conv1d conv2d conv3d convolution _convolution _convolution_mode",
                                     [](OpCall& call) { return convolution(call, call.flag("transposed")); }},
                                    {"conv_transpose1d conv_transpose2d conv_transpose3d",
                                     [](OpCall& call) { return convolution(call, true); }},
                                });
}

}  // namespace spanlight::aten
