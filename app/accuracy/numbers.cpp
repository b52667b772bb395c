#include "app/accuracy/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "app/accuracy/lanes.h"
#include "app/tensors/tensor_values.h"

namespace spanlight {
namespace {

/// These two fill whole vectors of `numbers`, and leave the rest.
SPANLIGHT_VECTORIZED void widen_halves(const std::byte* next, bool is_bfloat16, std::span<float> numbers) {
  constexpr int32_t kHalfInfinity = 0x7C00;
  constexpr int32_t kFloatInfinity = 0x7F800000;
  float* const end = numbers.data() + (numbers.size() / kLanes * kLanes);
  for (float* target = numbers.data(); target < end; target += kLanes, next += sizeof(HalfLanes)) {
    HalfLanes halves;
    std::memcpy(&halves, next, sizeof halves);
    const auto bits = __builtin_convertvector(halves, WordLanes);
    WordLanes wide = bits << 16;
    if (!is_bfloat16) {
      // In a float32's places, the exponent is 112 too low.
      const auto magnitude = reinterpret_cast<FloatLanes>((bits & 0x7FFF) << 13) * 0x1p112F;
      const WordLanes is_not_finite = (bits & kHalfInfinity) == kHalfInfinity;
      wide = (wide & INT32_MIN) | reinterpret_cast<WordLanes>(magnitude) | (is_not_finite & kFloatInfinity);
    }
    std::memcpy(target, &wide, sizeof wide);
  }
}

SPANLIGHT_VECTORIZED void widen_codes(const std::byte* next, bool is_signed, CodeGrid grid,
                                      std::span<float> numbers) {
  // With its top bit flipped, a signed code is an unsigned one that is 128 higher.
  const int32_t flip = is_signed ? 128 : 0;
  const auto zero = static_cast<int32_t>(grid.zero_point + flip);
  const auto scale = static_cast<float>(grid.scale);
  float* const end = numbers.data() + (numbers.size() / kLanes * kLanes);
  for (float* target = numbers.data(); target < end; target += kLanes, next += sizeof(ByteLanes)) {
    ByteLanes bytes;
    std::memcpy(&bytes, next, sizeof bytes);
    const auto codes = __builtin_convertvector(__builtin_convertvector(bytes, HalfLanes), WordLanes);
    const FloatLanes wide = __builtin_convertvector((codes ^ flip) - zero, FloatLanes) * scale;
    std::memcpy(target, &wide, sizeof wide);
  }
}

double code_of(float number, const CodeGrid& grid, DType dtype) {
  const auto [lowest, highest] = code_range(dtype);
  const double code = std::nearbyint(number / grid.scale) + static_cast<double>(grid.zero_point);
  return std::isnan(code) ? 0 : std::clamp(code, lowest, highest);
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
  const DType dtype = tensor.type.dtype;
  const std::byte* start = tensor.data.get() + (first * size_of(dtype));
  if (dtype == DType::Float32) return {reinterpret_cast<const float*>(start), numbers.size()};
  const CodeGrid steps = grid.value_or(CodeGrid{});
  size_t done = numbers.size() / kLanes * kLanes;
  if (dtype == DType::Float16 || dtype == DType::BFloat16) {
    widen_halves(start, dtype == DType::BFloat16, numbers);
  } else if (dtype == DType::UInt8 || dtype == DType::Int8) {
    widen_codes(start, dtype == DType::Int8, steps, numbers);
  } else {
    done = 0;
  }
  for (; done < numbers.size(); ++done) {
    const double code =
        tensor.number(first + static_cast<int64_t>(done)) - static_cast<double>(steps.zero_point);
    numbers[done] = static_cast<float>(code) * static_cast<float>(steps.scale);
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
