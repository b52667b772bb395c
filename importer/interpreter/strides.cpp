#include "importer/interpreter/strides.h"

#include <algorithm>
#include <numeric>

#include "core/support/error.h"

namespace spanlight {
namespace {

Axes row_major(size_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// `left * right + start`. Sizes and strides come from a file, and an empty tensor's are not bounded by
/// memory.
int64_t product(int64_t left, int64_t right, int64_t start = 0) {
  int64_t result = 0;
  require(!__builtin_mul_overflow(left, right, &result) && !__builtin_add_overflow(result, start, &result),
          "its strides are too large to address");
  return result;
}

/// Elements at one stride, which may span several axes.
struct Run {
  int64_t length = 1;
  int64_t stride = 1;
};

/// The longest runs, outermost first.
std::vector<Run> runs_of(const Geometry& geometry) {
  std::vector<Run> runs;
  for (size_t axis = 0; axis < geometry.shape.size(); ++axis) {
    const Run run{geometry.shape[axis], geometry.strides[axis]};
    if (run.length == 1) continue;
    if (!runs.empty() && runs.back().stride == product(run.length, run.stride)) {
      runs.back() = {product(runs.back().length, run.length), run.stride};
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

}  // namespace

Geometry Geometry::dense(const Shape& shape, const Axes& order) {
  Geometry geometry{shape, std::vector<int64_t>(shape.size(), 1)};
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    geometry.strides.at(*axis) = stride;
    stride = product(stride, std::max<int64_t>(shape.at(*axis), 1));
  }
  return geometry;
}

Geometry Geometry::in_format(const Shape& shape, MemoryFormat format) {
  Axes order = row_major(shape.size());
  const bool channels_last = (format == MemoryFormat::ChannelsLast && shape.size() == 4) ||
                             (format == MemoryFormat::ChannelsLast3d && shape.size() == 5);
  if (channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return dense(shape, order);
}

Axes Geometry::order() const {
  Axes axes = row_major(shape.size());
  // An axis that is expanded or has one element says nothing about the order, and stays where it is.
  Axes ordered_axes;
  for (const int64_t axis : axes) {
    if (shape[axis] > 1 && strides[axis] > 0) ordered_axes.push_back(axis);
  }
  Axes sorted = ordered_axes;
  std::stable_sort(sorted.begin(), sorted.end(),
                   [&](int64_t left, int64_t right) { return strides[left] > strides[right]; });
  for (size_t index = 0; index < ordered_axes.size(); ++index) axes[ordered_axes[index]] = sorted[index];
  return axes;
}

bool Geometry::has_strides_of(const Geometry& other) const {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != other.strides.at(axis)) return false;
  }
  return true;
}

MemoryFormat Geometry::suggested_format() const {
  if ((shape.size() != 4 && shape.size() != 5) || strides[1] == 0) return MemoryFormat::Contiguous;
  Axes inside_out = row_major(shape.size());
  std::rotate(inside_out.begin() + 1, inside_out.begin() + 2, inside_out.end());
  std::ranges::reverse(inside_out);
  int64_t least = 0;
  for (const int64_t axis : inside_out) {
    // An image of one element could be in either format, and counts as row-major.
    const bool is_ambiguous = axis == 0 && least == strides[1];
    if (shape[axis] <= 0 || strides[axis] < least || is_ambiguous) return MemoryFormat::Contiguous;
    least = product(strides[axis], shape[axis]);
  }
  return shape.size() == 4 ? MemoryFormat::ChannelsLast : MemoryFormat::ChannelsLast3d;
}

int64_t Geometry::extent() const {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  int64_t extent = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    extent = product(shape[axis] - 1, strides.at(axis), extent);
  return extent;
}

void Geometry::advance(int64_t axis, int64_t count) {
  if (offset != kUnknownDim) offset = product(count, strides.at(axis), offset);
}

void Geometry::remove_axis(int64_t axis) {
  shape.erase(shape.begin() + axis);
  strides.erase(strides.begin() + axis);
}

/// A reshape is a view exactly where each new axis lies within one run.
std::optional<Geometry> Geometry::reshaped(const Shape& sizes) const {
  Geometry result = in_format(sizes);
  result.offset = offset;
  if (element_count(sizes) == 0) return result;
  std::vector<Run> runs = runs_of(*this);
  for (size_t axis = sizes.size(); axis-- > 0;) {
    if (runs.empty()) break;
    Run& run = runs.back();
    if (run.length % sizes[axis] != 0) return std::nullopt;
    result.strides[axis] = run.stride;
    run = {run.length / sizes[axis], product(run.stride, sizes[axis])};
    if (run.length == 1) runs.pop_back();
  }
  return result;
}

std::optional<Geometry> Geometry::after(const Node& node) const {
  if (node.is("reshape")) return reshaped(node.type().shape);
  Geometry result{node.type().shape, {}, offset};
  if (node.is("transpose")) {
    for (const int64_t axis : node.attributes["order"].integers()) result.strides.push_back(strides[axis]);
  } else if (node.is("slice")) {
    const auto start = node.attributes["start"].integers();
    const auto step = node.attributes["step"].integers();
    result.strides = strides;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      result.advance(axis, start[axis]);
      result.strides[axis] = product(step[axis], strides[axis]);
    }
  } else if (node.is("broadcast")) {
    result.strides.resize(result.shape.size() - shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      result.strides.push_back(shape[axis] == 1 ? 0 : strides[axis]);
    }
  } else {
    return std::nullopt;
  }
  return result;
}

}  // namespace spanlight
