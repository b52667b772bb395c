#include "app/tensors/tensor_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "core/support/text.h"

namespace spanlight {
namespace {

/// The offset in storage of each position along one logical axis.
std::vector<int64_t> offsets_along(const TensorType& type, int64_t axis) {
  const int64_t panel = type.layout.panel > 0 && axis == type.layout.order.back() ? type.layout.panel : 0;
  const int64_t stride = type.strides()[axis];
  const int64_t panel_stride = panel > 0 ? type.panel_stride() : 0;
  const int64_t interleave = type.layout.interleave;
  const bool is_interleaved = interleave > 1 && axis == type.layout.order.end()[-2];
  std::vector<int64_t> offsets(type.shape[axis]);
  for (int64_t at = 0; at < type.shape[axis]; ++at) {
    const int64_t within = is_interleaved ? at % interleave : 0;
    offsets[at] = panel > 0 ? (at / panel * panel_stride) + (at % panel * interleave)
                            : ((at - within) * stride) + within;
  }
  return offsets;
}

Tensor viewed_as(const Tensor& tensor, DType dtype, bool in_pairs = false) {
  Tensor view{{dtype, tensor.type.shape, {}}, tensor.data, {}};
  if (in_pairs) view.type.shape.push_back(2);
  return view;
}

template <typename From, typename To>
Tensor mapped(const Tensor& tensor, DType dtype, To (*convert)(From)) {
  Tensor result = Tensor::allocate({dtype, tensor.type.shape, {}});
  To* next = result.elements<To>().data();
  for (const From element : tensor.elements<From>()) *next++ = convert(element);
  return result;
}

template <typename From, typename To>
To widened(From element) {
  return static_cast<To>(element);
}

/// E5M2 follows IEEE 754. E4M3 has no infinity, and one NaN.
template <unsigned MantissaBits>
float from_float8(uint8_t bits) {
  constexpr unsigned kSteps = 1U << MantissaBits;
  constexpr int kTopExponent = 0x7FU >> MantissaBits;
  const unsigned magnitude = bits & 0x7FU;
  const int exponent = static_cast<int>(magnitude / kSteps);
  const unsigned mantissa = magnitude % kSteps;
  float value = std::ldexp(static_cast<float>(mantissa + (exponent > 0 ? kSteps : 0)) / kSteps,
                           std::max(exponent, 1) - (kTopExponent / 2));
  if (MantissaBits == 2 && exponent == kTopExponent) value = mantissa == 0 ? INFINITY : NAN;
  if (magnitude == 0x7FU) value = NAN;
  return bits > 0x7FU ? -value : value;
}

}  // namespace

Tensor row_major(const Tensor& tensor) {
  const TensorType& type = tensor.type;
  if (type.elements() == 0 || same_arrangement(type, type.plain()))
    return {type.plain(), tensor.data, tensor.foreign};
  std::vector<std::vector<int64_t>> offsets;
  for (int64_t axis = 0; axis < type.rank(); ++axis) offsets.push_back(offsets_along(type, axis));
  Tensor result = Tensor::allocate(type.plain());
  const int64_t width = size_of(type.dtype);
  std::byte* next = result.data.get();
  for (int64_t row = 0, rows = type.elements() / type.shape.back(); row < rows; ++row) {
    int64_t start = 0;
    for (int64_t axis = type.rank() - 2, rest = row; axis >= 0; rest /= type.shape[axis--])
      start += offsets[axis][rest % type.shape[axis]];
    for (const int64_t offset : offsets.back()) {
      std::memcpy(next, tensor.data.get() + ((start + offset) * width), width);
      next += width;
    }
  }
  return result;
}

Tensor in_native_dtype(const Tensor& tensor) {
  using enum DType;
  switch (tensor.type.dtype) {
    case UInt16:
      return mapped(tensor, Int64, widened<uint16_t, int64_t>);
    case UInt32:
      return mapped(tensor, Int64, widened<uint32_t, int64_t>);
    case UInt64:
      return mapped(tensor, Float64, widened<uint64_t, double>);
    case Float8E4M3:
      return mapped(tensor, Float32, from_float8<3>);
    case Float8E5M2:
      return mapped(tensor, Float32, from_float8<2>);
    case Complex32:
      return viewed_as(tensor, Float16, true);
    case Complex64:
      return viewed_as(tensor, Float32, true);
    case Complex128:
      return viewed_as(tensor, Float64, true);
    case QUInt8:
      return viewed_as(tensor, UInt8);
    case QInt8:
      return viewed_as(tensor, Int8);
    case QInt32:
      return viewed_as(tensor, Int32);
    default:
      return tensor;
  }
}

std::string element_text(const Tensor& tensor, int64_t offset) {
  const DType dtype = tensor.type.dtype;
  if (!is_float(dtype)) return cat(tensor.integer(offset));
  const double value = tensor.number(offset);
  if (std::isnan(value)) return "nan";
  std::array<char, 32> text{};
  char* const end = text.data() + text.size();
  return {text.data(), dtype == DType::Float64
                           ? std::to_chars(text.data(), end, value).ptr
                           : std::to_chars(text.data(), end, static_cast<float>(value)).ptr};
}

Tensor for_numpy(const Tensor& tensor, const std::string& name, std::vector<std::string>& notes) {
  Tensor result = row_major(tensor);
  const DType dtype = tensor.type.dtype;
  if (dtype == DType::BFloat16) result = result.converted(DType::Float32);
  if (dtype >= DType::Float8E4M3) result = in_native_dtype(result);
  if (result.type.dtype != dtype) {
    notes.push_back(cat(name, " is ", torch_name(dtype), ", which NumPy lacks, and is written as ",
                        torch_name(result.type.dtype), '.'));
  }
  return result;
}

}  // namespace spanlight
