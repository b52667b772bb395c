#include "app/tensors/tensor_report.h"

#include <algorithm>
#include <cmath>

#include "app/tensors/tensor_values.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr int64_t kLongestSide = 512;
constexpr int kMostBins = 4096;

/// Its sums and differences of doubles do not overflow.
using Wide = long double;

void place_axes(SliceWindow& window, int64_t rank) {
  const auto wrapped = [rank](int64_t axis) {
    require(axis >= -rank && axis < rank, "A tensor of rank ", rank, " has no axis ", axis, '.');
    return axis < 0 ? axis + rank : axis;
  };
  window.row_axis = rank < 2 ? -1 : wrapped(window.row_axis);
  window.column_axis = rank < 2 ? rank - 1 : wrapped(window.column_axis);
  require(rank < 2 || window.row_axis != window.column_axis,
          "A slice's rows and columns need different axes.");
}

}  // namespace

TensorReport summarise_tensor(const Tensor& tensor, int bins) {
  const Tensor numbers = in_native_dtype(tensor);
  const int64_t count = numbers.type.elements();
  TensorReport report{.type = tensor.type};
  if (numbers.type.rank() > tensor.type.rank())
    report.notes.emplace_back(
        "The real and imaginary parts count as numbers of their own, along a last axis.");
  if (tensor.type.dtype >= DType::QUInt8) report.notes.emplace_back("These are the quantized integers.");
  int64_t finite = 0;
  Wide sum = 0;
  for (int64_t offset = 0; offset < count; ++offset) {
    const double value = numbers.number(offset);
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? report.nans : report.infinities);
      continue;
    }
    report.minimum = finite == 0 ? value : std::min(report.minimum, value);
    report.maximum = finite == 0 ? value : std::max(report.maximum, value);
    report.zeros += value == 0 ? 1 : 0;
    sum += value;
    ++finite;
  }
  if (finite == 0) return report;

  const Wide mean = sum / finite;
  const Wide range = Wide{report.maximum} - report.minimum;
  const int64_t used_bins = range > 0 ? std::clamp(bins, 1, kMostBins) : 1;
  const Wide bins_a_unit = range > 0 ? used_bins / range : 0;
  report.histogram.resize(used_bins);
  Wide squares = 0;
  for (int64_t offset = 0; offset < count; ++offset) {
    const Wide value = numbers.number(offset);
    if (!std::isfinite(value)) continue;
    squares += (value - mean) * (value - mean);
    const auto bin = static_cast<double>((value - report.minimum) * bins_a_unit);
    ++report.histogram[std::min(static_cast<int64_t>(bin), used_bins - 1)];
  }
  report.mean = static_cast<double>(mean);
  report.deviation = static_cast<double>(std::sqrt(squares / finite));
  return report;
}

TensorSlice slice_tensor(const Tensor& tensor, SliceWindow window) {
  const Tensor numbers = in_native_dtype(tensor);
  const Shape& shape = numbers.type.shape;
  const std::vector<int64_t> strides = numbers.type.strides();
  place_axes(window, numbers.type.rank());
  window.start.resize(shape.size());
  int64_t first = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    window.start[axis] = std::clamp<int64_t>(window.start[axis], 0, std::max<int64_t>(shape[axis] - 1, 0));
    first += window.start[axis] * strides[axis];
  }
  const auto length = [&](int64_t axis, int64_t wanted) -> int64_t {
    if (numbers.type.elements() == 0) return 0;
    return std::clamp<int64_t>(wanted, 0,
                               axis < 0 ? 1 : std::min(shape[axis] - window.start[axis], kLongestSide));
  };
  const auto stride = [&](int64_t axis) { return axis < 0 ? 0 : strides[axis]; };
  window.rows = length(window.row_axis, window.rows);
  window.columns = length(window.column_axis, window.columns);
  TensorSlice slice{window};
  for (int64_t row = 0; row < window.rows; ++row) {
    for (int64_t column = 0; column < window.columns; ++column) {
      const int64_t offset = first + (row * stride(window.row_axis)) + (column * stride(window.column_axis));
      slice.values.push_back(numbers.number(offset));
      slice.texts.push_back(element_text(numbers, offset));
    }
  }
  return slice;
}

}  // namespace spanlight
