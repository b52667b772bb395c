#include "app/accuracy/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "app/tensors/tensor_values.h"

namespace spanlight {
namespace {

/// By their bits. The compiler's own conversion is a call for each element.
std::span<const float> all_float16s() {
  static const Tensor kTable = [] {
    const Tensor halves = Tensor::allocate({DType::Float16, {int64_t{1} << 16U}, {}});
    const std::span<uint16_t> bits = halves.elements<uint16_t>();
    std::iota(bits.begin(), bits.end(), uint16_t{0});
    return halves.converted(DType::Float32);
  }();
  return kTable.elements<const float>();
}

double code_of(float number, const CodeGrid& grid, DType dtype) {
  const auto [lowest, highest] = code_range(dtype);
  const double code = std::nearbyint(number / grid.scale) + static_cast<double>(grid.zero_point);
  return std::isnan(code) ? 0 : std::clamp(code, lowest, highest);
}

template <typename Element, typename Convert>
void convert_block(const Tensor& tensor, int64_t first, std::span<float> numbers, Convert convert) {
  const Element* next = reinterpret_cast<const Element*>(tensor.data.get()) + first;
  for (float& number : numbers) number = convert(*next++);
}

}  // namespace

std::pair<double, double> code_range(DType dtype) {
  const double codes = std::ldexp(1.0, static_cast<int>(8 * size_of(dtype)));
  const double lowest = dtype == DType::UInt8 ? 0 : -codes / 2;
  return {lowest, lowest + codes - 1};
}

std::span<const float> Numbers::block(int64_t index, Buffer& buffer) const {
  const int64_t first = index * kBlock;
  const std::span<float> numbers(buffer.data(), std::min(kBlock, tensor.type.elements() - first));
  const CodeGrid steps = grid.value_or(CodeGrid{});
  const auto from_code = [zero = static_cast<float>(steps.zero_point),
                          scale = static_cast<float>(steps.scale)](auto code) {
    return (static_cast<float>(code) - zero) * scale;
  };
  switch (tensor.type.dtype) {
    case DType::Float32:
      return {reinterpret_cast<const float*>(tensor.data.get()) + first, numbers.size()};
    case DType::Float16:
      convert_block<uint16_t>(tensor, first, numbers,
                              [table = all_float16s().data()](uint16_t bits) { return table[bits]; });
      break;
    case DType::BFloat16:
      convert_block<uint16_t>(tensor, first, numbers,
                              [](uint32_t bits) { return std::bit_cast<float>(bits << 16U); });
      break;
    case DType::UInt8:
      convert_block<uint8_t>(tensor, first, numbers, from_code);
      break;
    case DType::Int8:
      convert_block<int8_t>(tensor, first, numbers, from_code);
      break;
    default:
      for (int64_t offset = first; float& number : numbers) number = from_code(tensor.number(offset++));
  }
  return numbers;
}

void Numbers::write_block(int64_t index, std::span<const float> numbers) const {
  int64_t offset = index * kBlock;
  if (tensor.type.dtype == DType::Float32) {
    std::ranges::copy(numbers, reinterpret_cast<float*>(tensor.data.get()) + offset);
    return;
  }
  for (const float number : numbers)
    tensor.set_number(offset++, grid ? code_of(number, *grid, tensor.type.dtype) : number);
}

Tensor arranged_as(const Tensor& tensor, const TensorType& wanted) {
  const TensorType type{tensor.type.dtype, wanted.shape, wanted.layout};
  if (tensor.type.shape == type.shape && same_arrangement(tensor.type, type)) return {type, tensor.data, {}};
  const Tensor plain = row_major(tensor);
  if (same_arrangement(type, type.plain())) return {type, plain.data, {}};
  // Seen with its axes in the wanted order, the plain tensor has the inverse of that order as its layout.
  const Axes order = type.order();
  TensorType transposed{type.dtype, {}, {Axes(order.size())}};
  for (int64_t position = 0; position < type.rank(); ++position) {
    transposed.shape.push_back(type.shape[order[position]]);
    transposed.layout.order[order[position]] = position;
  }
  return {type, row_major({transposed, plain.data, {}}).data, {}};
}

}  // namespace spanlight
