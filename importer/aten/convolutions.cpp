#include "importer/aten/convolutions.h"

#include "core/ops/conv3d.h"
#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

Term convolve_1d(Convolution conv) {
  conv.x = conv.x.unsqueeze(2);
  conv.weight = conv.weight.unsqueeze(2);
  for (Shape* list : {&conv.stride, &conv.dilation}) list->insert(list->begin(), 1);
  for (Shape* list : {&conv.before, &conv.after}) list->insert(list->begin(), 0);
  return convolve(std::move(conv)).replace_axes(2, 1, {});
}

/// Takes a negative padding off the input.
void cut_input(Convolution& conv) {
  for (int64_t axis = 0; axis < conv.axes(); ++axis) {
    conv.x =
        conv.x.pad(2 + axis, std::min<int64_t>(conv.before[axis], 0), std::min<int64_t>(conv.after[axis], 0));
    conv.before[axis] = std::max<int64_t>(conv.before[axis], 0);
    conv.after[axis] = std::max<int64_t>(conv.after[axis], 0);
  }
}

Term convolve_narrow_groups_3d(Convolution conv) {
  cut_input(conv);
  const Term& x = conv.x;
  const Term& weight = conv.weight;
  require(weight.dtype() == x.dtype(), "its operands mix ", x.dtype(), " and ", weight.dtype());
  require(x.size(1) == times(weight.size(1), conv.groups), "its weight ", weight.shape(), " does not fit ",
          x.shape());
  const Term planes = x.swap_axes(1, 2).replace_axes(0, 2, {times(x.size(0), x.size(2))});
  const Term taps = weight.swap_axes(0, 2).replace_axes(0, 2, {weight.size(2) * weight.size(1)});
  Term sums =
      op(kConv3d, {planes.widened(), taps.widened()},
         {{"stride", part_of(conv.stride, 1)},
          {"padding", joined(part_of(conv.before, 1), part_of(conv.after, 1))},
          {"dilation", part_of(conv.dilation, 1)},
          {"groups", conv.groups},
          {kDepth, Shape{x.size(2), conv.stride[0], conv.dilation[0], conv.before[0], conv.after[0]}}});
  if (conv.bias) sums = sums + conv.bias->widened().reshape({weight.size(0), 1, 1});
  return sums.to(x.dtype()).replace_axes(0, 1, {x.size(0), sums.size(0) / x.size(0)}).swap_axes(1, 2);
}

bool is_pointwise_along(const Convolution& conv, int64_t axis) {
  return conv.weight.size(2 + axis) == 1 && conv.stride[axis] == 1 && conv.before[axis] == 0 &&
         conv.after[axis] == 0;
}

void drop_axis(Convolution& conv, int64_t axis) {
  for (Shape* list : {&conv.stride, &conv.dilation, &conv.before, &conv.after})
    list->erase(list->begin() + axis);
}

/// With taps only through the planes, each plane is one line of an image.
Term convolve_through_planes(Convolution conv) {
  const Shape plane = part_of(conv.x.shape(), 3);
  conv.x = conv.x.replace_axes(3, 2, {element_count(plane)});
  conv.weight = conv.weight.replace_axes(4, 1, {});
  drop_axis(conv, 2);
  return convolve(std::move(conv)).replace_axes(3, 1, plane);
}

/// The taps along the depth become channels, and each output depth an image of the batch.
Term convolve_3d(Convolution conv) {
  if (conv.x.elements() > 0 && suits_conv3d(conv.weight.shape(), conv.groups))
    return convolve_narrow_groups_3d(std::move(conv));
  if (is_pointwise_along(conv, 1) && is_pointwise_along(conv, 2))
    return convolve_through_planes(std::move(conv));
  const Term x = conv.x.pad(2, conv.before[0], conv.after[0]);
  const int64_t taps = conv.weight.size(2);
  require(conv.stride[0] > 0 && x.size(2) > conv.reach(0), "its kernel does not fit ", conv.x.shape());
  const int64_t depth = ((x.size(2) - conv.reach(0) - 1) / conv.stride[0]) + 1;
  const Term windows =
      is_pointwise_along(conv, 0)
          ? x.unsqueeze(3)
          : x.gather({window_positions(x.builder(), depth, conv.stride[0], taps, conv.dilation[0])}, 2);
  conv.x = windows.swap_axes(1, 2).replace_axes(0, 4, {times(x.size(0), depth), times(x.size(1), taps)});
  conv.weight = conv.weight.replace_axes(1, 2, {conv.weight.size(1) * taps});
  drop_axis(conv, 0);
  return convolve(std::move(conv)).replace_axes(0, 1, {x.size(0), depth}).swap_axes(1, 2);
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

Term convolve(Convolution conv) {
  if (conv.axes() == 1) return convolve_1d(std::move(conv));
  if (conv.axes() == 3) return convolve_3d(std::move(conv));
  cut_input(conv);
  std::vector<Term> operands{conv.x, conv.weight};
  if (conv.bias) operands.push_back(*conv.bias);
  return op("conv2d", operands,
            {{"stride", conv.stride},
             {"padding", joined(conv.before, conv.after)},
             {"dilation", conv.dilation},
             {"groups", conv.groups}});
}

void add_convolutions(ConverterTable& table) {
  table.add(Gives::CopyInOrder, {
                                    {"conv1d conv2d conv3d convolution _convolution _convolution_mode",
                                     [](OpCall& call) { return convolution(call, call.flag("transposed")); }},
                                    {"conv_transpose1d conv_transpose2d conv_transpose3d",
                                     [](OpCall& call) { return convolution(call, true); }},
                                });
}

}  // namespace spanlight::aten
