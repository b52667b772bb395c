// The `prims` ops, which PyTorch defines in Python and which some decompositions leave in a graph.
#include <algorithm>
#include <ranges>

#include "importer/aten/converter.h"

namespace spanlight::aten {
namespace {

/// These take their arguments as ATen's op of the same name does.
constexpr const char* kAsInAten =
    "abs acos acosh add as_strided asin asinh atan atan2 atanh bitwise_and bitwise_not bitwise_or "
    "bitwise_xor "
    "cat ceil clone cos cosh eq erf erfc exp exp2 expm1 fill floor fmax fmin fmod ge gt hypot "
    "isfinite item le lgamma log log10 log1p log2 lt maximum minimum mul ne neg pow real reciprocal "
    "remainder "
    "round rsqrt scalar_tensor sign signbit sin sinh sqrt sub tan tanh trunc where";

/// Integers divide as in C.
Term divide(OpCall& call) {
  const DType dtype = call.promoted({0, 1});
  const Term quotient = call.tensor(0, compute_type(dtype)) / call.tensor(1, compute_type(dtype));
  return (is_float(dtype) && !is_float(call.self().dtype()) ? op("trunc", {quotient}) : quotient).to(dtype);
}

Term cube_root(OpCall& call) {
  const Term x = call.self();
  return op("copysign", {op("pow", {abs(x), x.like(1.0 / 3)}), x});
}

Term broadcast_in_dim(OpCall& call) {
  const Term x = call.self();
  const Shape shape = call.integers("shape");
  const Axes places = call.integers("broadcast_dimensions");
  require(std::ssize(places) == x.rank(), "it places ", places.size(), " axes of ", x.shape());
  Shape aligned(shape.size(), 1);
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    aligned.at(wrap_axis(places[axis], std::ssize(shape))) = x.size(axis);
  return x.reshape(aligned).broadcast(shape);
}

Term collapse(OpCall& call) {
  const Term x = call.self().at_least_1d();
  const int64_t first = x.axis(call.integer("start"));
  const int64_t end = x.axis(call.integer("end")) + 1;
  return x.replace_axes(first, end - first, {element_count(part_of(x.shape(), first, end))});
}

Term split_axis(OpCall& call) {
  const Term x = call.self();
  const int64_t axis = x.axis(call.integer("dim"));
  const int64_t outer = call.integer("outer_length");
  require(outer > 0, "it cannot make ", outer, " parts");
  return x.replace_axes(axis, 1, {outer, x.size(axis) / outer});
}

/// Ascending.
Axes axes_of(OpCall& call, Key key) {
  Axes axes = call.integers(key);
  for (int64_t& axis : axes) axis = call.self().axis(axis);
  std::ranges::sort(axes);
  return axes;
}

Term squeeze(OpCall& call) {
  Term x = call.self();
  for (const int64_t axis : axes_of(call, "dimensions") | std::views::reverse) {
    if (x.rank() > 0) x = x.replace_axes(axis, 1, {});
  }
  return x;
}

Term transpose(OpCall& call) {
  Axes order = call.integers("permutation");
  for (int64_t& axis : order) axis = call.self().axis(axis);
  return call.self().transpose(order);
}

/// No axes mean all.
Axes reduced_axes(OpCall& call) {
  const Axes axes = axes_of(call, "dims");
  return axes.empty() ? axes_between(0, call.self().rank()) : axes;
}

Term accumulated(OpCall& call) {
  return is_float(call.self().dtype()) ? call.self() : call.tensor(0, DType::Int64);
}

/// It goes axis by axis, and here an empty list means none.
Term product(OpCall& call) {
  if (!call.has("dims")) return accumulated(call).reduce("prod", reduced_axes(call));
  Term x = call.integers("dims").empty() ? call.self() : accumulated(call);
  for (const int64_t axis : axes_of(call, "dims") | std::views::reverse) x = x.reduce("prod", {axis});
  return x;
}

Term variance(OpCall& call) {
  const Term x = call.self();
  const Attributes attributes{{"axes", x.rank() == 0 ? Axes{0} : reduced_axes(call)},
                              {"keep", false},
                              {"correction", call.number("correction", 1)}};
  return op("variance", {x.at_least_1d().widened()}, attributes).to(x.dtype());
}

Term count(OpCall& call) {
  require(call.integer("length") >= 0, "it cannot count to ", call.integer("length"));
  return {call.builder(), call.builder().op("arange", {},
                                            {{"start", call.integer("start")},
                                             {"step", call.integer("step")},
                                             {"length", call.integer("length")},
                                             {"dtype", call.dtype("dtype", DType::Int64)}})};
}

/// Uninitialised memory is zeros, so that runs agree.
Term filled(OpCall& call, const Shape& shape) {
  return fill(call.builder(), call.scalar("fill_value", 0), call.dtype("dtype", DType::Float32), shape);
}

}  // namespace

void add_prims(ConverterTable& table) {
  for (const std::string& name : split(kAsInAten, ' ')) table.add_alias("prims::" + name, "aten::" + name);
  table.add_alias("prims::rev", "aten::flip");
  table.add_alias("prims::shift_left", "aten::bitwise_left_shift");
  table.add_alias("prims::shift_right_arithmetic", "aten::bitwise_right_shift");
  table.add_alias("prims::view_of", "aten::alias");
  table.add(Gives::View, {
                             {"prims::broadcast_in_dim", broadcast_in_dim},
                             {"prims::collapse_view", collapse},
                             {"prims::split_dim", split_axis},
                             {"prims::squeeze", squeeze},
                             {"prims::transpose", transpose},
                         });
  table.add(Gives::CopyInOrder,
            {
                {"prims::cbrt", cube_root},
                {"prims::div", divide},
                {"prims::convert_element_type",
                 [](OpCall& call) { return call.tensor(0, call.dtype("dtype", DType::Float32)); }},
                {"prims::copy_strided prims::device_put", [](OpCall& call) { return call.self(); }},
                {"prims::full_like", [](OpCall& call) { return filled(call, call.self().shape()); }},
            });
  table.add(
      Gives::Copy,
      {
          {"prims::collapse", collapse},
          {"prims::reshape", [](OpCall& call) { return call.self().reshape(call.integers("shape")); }},
          {"prims::sum", [](OpCall& call) { return accumulated(call).reduce("sum", reduced_axes(call)); }},
          {"prims::amax", [](OpCall& call) { return call.self().reduce("max", reduced_axes(call)); }},
          {"prims::amin", [](OpCall& call) { return call.self().reduce("min", reduced_axes(call)); }},
          {"prims::prod", product},
          {"prims::var", variance},
          {"prims::iota", count},
          {"prims::full prims::empty prims::empty_strided prims::empty_permuted",
           [](OpCall& call) { return filled(call, call.integers("shape")); }},
      });
}

}  // namespace spanlight::aten
