#include "importer/interpreter/inverse.h"

#include <algorithm>

#include "importer/interpreter/failures.h"
#include "importer/interpreter/helper_call.h"

namespace spanlight {
namespace {

Value without_broadcast(Builder& builder, Value value, const Shape& shape) {
  const Shape expanded = builder.shape(value);
  const auto added = std::ssize(expanded) - std::ssize(shape);
  for (int64_t axis = 0; axis < std::ssize(expanded); ++axis) {
    value = builder.slice(value, axis, 0, axis < added ? 1 : shape[axis - added]);
  }
  return builder.reshape(value, shape);
}

/// The permutation that undoes `order`, whose axes may be negative.
Axes inverse_order(const Axes& order) {
  const int64_t rank = std::ssize(order);
  Axes inverse(rank);
  for (int64_t axis = 0; axis < rank; ++axis) inverse.at((order[axis] + rank) % rank) = axis;
  return inverse;
}

bool is_any(const std::string& target, std::initializer_list<std::string_view> names) {
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view name) { return target == cat("aten::", name); });
}

/// The call that puts `value` where an opaque view of the first of `inputs` reads.
Node opaque_inverse(const Node& view, std::vector<Value> inputs, Value value, const TensorType& whole) {
  const std::string& target = view.attributes["target"].text();
  const Operand part{static_cast<uint32_t>(inputs.size())};
  Node node{.inputs = std::move(inputs),
            .attributes = view.attributes,
            .results = {{.type = whole}},
            .backend = kLibTorch,
            .reason = view.reason};
  node.inputs.push_back(value);
  const bool keeps_order = is_any(
      target, {"view",       "view_as",    "_unsafe_view", "reshape",   "reshape_as",   "flatten",
               "unflatten",  "ravel",      "squeeze",      "unsqueeze", "atleast_1d",   "atleast_2d",
               "atleast_3d", "contiguous", "to",           "type_as",   "cpu",          "alias",
               "detach",     "positive",   "real",         "dropout",   "resolve_conj", "resolve_neg"});
  if (keeps_order && view.type().dtype == whole.dtype) {
    node.attributes = {
        {"target", "aten::reshape_as"}, {"overload", ""}, {"self", part}, {"other", Operand{0}}};
  } else if (target == "aten::view") {
    node.attributes.set("self", part);
    node.attributes.set("dtype", whole.dtype);
  } else if (is_any(target, {"view_as_real", "view_as_complex"})) {
    node.attributes = {{"target", target.ends_with("real") ? "aten::view_as_complex" : "aten::view_as_real"},
                       {"overload", ""},
                       {"self", part}};
  } else if (target == "aten::permute") {
    node.attributes.set("self", part);
    node.attributes.set("dims", inverse_order(view.attributes["dims"].integers()));
  } else if (is_any(target, {"movedim", "moveaxis"})) {
    node.attributes.set("self", part);
    node.attributes.set("source", view.attributes["destination"]);
    node.attributes.set("destination", view.attributes["source"]);
  } else if (target == "aten::narrow" && view.inputs.size() == 1) {
    const int64_t start = view.attributes["start"].integer();
    const int64_t end = start + view.attributes["length"].integer();
    node.attributes = {{"target", "aten::slice_scatter"},
                       {"overload", ""},
                       {"self", Operand{0}},
                       {"src", part},
                       {"dim", view.attributes["dim"]},
                       {"start", start},
                       {"end", start < 0 && end == 0 ? Attribute() : end}};
  } else if (is_any(target, {"t", "transpose", "swapaxes", "swapdims", "numpy_T", "mT", "mH", "matrix_H",
                             "adjoint", "conj", "_conj"})) {
    node.attributes.set("self", part);
  } else if (is_any(target, {"slice", "select", "diagonal"})) {
    node.attributes.set("target", target + "_scatter");
    node.attributes.set("overload", "");
    node.attributes.set("src", part);
  } else {
    give_up("it writes through a view that ", target, " made in LibTorch");
  }
  return node;
}

/// `whole` with `part` as its real or imaginary part, whichever `view` gives.
Value with_complex_part(Builder& builder, const Node& view, Value whole, Value part) {
  const bool is_real = view.label() == "aten::real";
  const Value rest = add_helper_call(builder, is_real ? "aten::imag" : "aten::real", {{"self", whole}},
                                     view.type(), view.reason);
  return add_helper_call(builder, "aten::complex",
                         {{"real", is_real ? part : rest}, {"imag", is_real ? rest : part}},
                         builder.type(whole), view.reason);
}

}  // namespace

Value invert_view(Builder& builder, const Node& view, const Shape& before, Value part,
                  const std::function<std::vector<Value>()>& operands) {
  if (view.is("reshape")) return builder.reshape(part, before);
  if (view.is("broadcast")) return without_broadcast(builder, part, before);
  if (view.is("transpose"))
    return builder.transpose(part, inverse_order(view.attributes["order"].integers()));
  std::vector<Value> inputs = operands();
  if (is_any(view.label(), {"real", "imag"}) && view.type().dtype != builder.dtype(inputs[0]))
    return with_complex_part(builder, view, inputs[0], part);
  if (view.is("opaque"))
    return builder.add("opaque", opaque_inverse(view, inputs, part, builder.type(inputs[0]))).value();
  inputs.insert(inputs.begin() + 1, part);
  if (view.is("slice")) {
    return builder.op("update_slice", inputs,
                      {{"start", view.attributes["start"]}, {"step", view.attributes["step"]}});
  }
  Attributes attributes = view.attributes;
  attributes.set("combine", "replace");
  return builder.op("scatter", inputs, attributes);
}

Value replace_view(Builder& builder, Value whole, Value view, Value part) {
  while (view != whole) {
    const Node& node = builder.producer(view);
    view = node.inputs.at(0);
    part = invert_view(builder, node, builder.shape(view), part, [&] { return node.inputs; });
  }
  return part;
}

}  // namespace spanlight
