#include "importer/aten/strided.h"

#include <algorithm>

namespace spanlight::aten {
namespace {

Geometry windows(const OpCall& call, const Shape& shape) {
  Geometry view = call.geometry(0);
  if (view.shape.empty()) return {shape, {1}, view.offset};
  const int64_t axis = wrap_axis(call.integer("dimension"), std::ssize(view.shape));
  const int64_t stride = view.strides[axis];
  view.strides[axis] = times(stride, call.integer("step"));
  view.strides.push_back(stride);
  view.shape = shape;
  return view;
}

Geometry diagonal(const OpCall& call, const Shape& shape, int64_t rows, int64_t columns) {
  Geometry view = call.geometry(0);
  rows = wrap_axis(call.integer("dim1", rows), std::ssize(view.shape));
  columns = wrap_axis(call.integer("dim2", columns), std::ssize(view.shape));
  const int64_t offset = call.integer("offset", 0);
  if (shape.back() > 0) view.advance(offset < 0 ? rows : columns, std::abs(offset));
  const int64_t stride = times(view.strides[rows], 1) + times(view.strides[columns], 1);
  view.remove_axis(std::max(rows, columns));
  view.remove_axis(std::min(rows, columns));
  view.strides.push_back(stride);
  view.shape = shape;
  return view;
}

Geometry selected_at_run_time(const OpCall& call) {
  Geometry view = call.geometry(0);
  view.remove_axis(wrap_axis(call.integer("dim"), std::ssize(view.shape)));
  view.offset = kUnknownDim;
  return view;
}

}  // namespace

Term view_of_memory(const Term& memory, const Geometry& view) {
  const int64_t extent = view.extent();
  require(extent == 0 || (view.offset >= 0 && extent <= memory.elements() - view.offset),
          "it reaches beyond the memory of its tensor");
  // A dense view is a slice with its axes permuted. Any other needs the position of each element.
  if (view.is_dense()) {
    const Axes order = view.order();
    Shape stored;
    Axes back(order.size());
    for (const int64_t axis : order) {
      back[axis] = std::ssize(stored);
      stored.push_back(view.shape[axis]);
    }
    return memory.slice(0, extent == 0 ? 0 : view.offset, extent).reshape(stored).transpose(back);
  }
  Term position = fill(memory.builder(), view.offset, DType::Int64);
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    position = position.with_trailing(1) +
               iota(memory.builder(), view.shape[axis]) * static_cast<double>(view.strides[axis]);
  }
  return memory.gather({position}, 0);
}

Geometry asked_geometry(const OpCall& call, int64_t offset) {
  const Geometry asked{call.integers("size"), call.integers("stride"),
                       call.integer("storage_offset", offset)};
  require(asked.shape.size() == asked.strides.size(), "its sizes and strides differ in number");
  const auto is_negative = [](int64_t number) { return number < 0; };
  require(std::ranges::none_of(joined(asked.shape, asked.strides), is_negative),
          "a size or stride is negative");
  return asked;
}

std::optional<Geometry> strided_view(const std::string& target, const OpCall& call, const Shape& shape) {
  if (target.ends_with("::as_strided") || target == "aten::as_strided_") return asked_geometry(call, 0);
  if (target == "aten::unfold") return windows(call, shape);
  if (target == "aten::diagonal") return diagonal(call, shape, 0, 1);
  if (target == "aten::linalg_diagonal") return diagonal(call, shape, -2, -1);
  if (target == "aten::select" && !call.known("index")) return selected_at_run_time(call);
  return std::nullopt;
}

}  // namespace spanlight::aten
