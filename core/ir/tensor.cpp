#include "core/ir/tensor.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20U;

struct BrainFloat {
  uint16_t bits = 0;

  BrainFloat() = default;
  explicit BrainFloat(double value) {
    const auto wide = std::bit_cast<uint32_t>(static_cast<float>(value));
    const uint32_t to_nearest_even = wide + 0x7FFFU + ((wide >> 16U) & 1U);
    bits = std::isnan(value) ? 0x7FC0U : to_nearest_even >> 16U;
  }
  operator double() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16U); }
};

/// Calls `visitor` with a value of the C++ type that stores `dtype`.
template <typename Visitor>
auto with_element(DType dtype, Visitor visitor) {
  switch (dtype) {
    case DType::Bool:
      return visitor(bool{});
    case DType::UInt8:
      return visitor(uint8_t{});
    case DType::Int8:
      return visitor(int8_t{});
    case DType::Int16:
      return visitor(int16_t{});
    case DType::Int32:
      return visitor(int32_t{});
    case DType::Int64:
      return visitor(int64_t{});
    case DType::Float16:
      return visitor(_Float16{});
    case DType::BFloat16:
      return visitor(BrainFloat{});
    case DType::Float32:
      return visitor(float{});
    case DType::Float64:
      return visitor(double{});
    default:
      fail("Only LibTorch can work on elements of ", torch_name(dtype));
  }
}

template <typename Number>
Number read(const Tensor& tensor, int64_t offset) {
  return with_element(tensor.type.dtype, [&]<typename Element>(Element element) {
    std::memcpy(static_cast<void*>(&element), tensor.data.get() + (offset * sizeof element), sizeof element);
    return static_cast<Number>(element);
  });
}

template <typename Number>
void write(const Tensor& tensor, int64_t offset, Number value) {
  with_element(tensor.type.dtype, [&]<typename Element>(Element element) {
    element = static_cast<Element>(value);
    std::memcpy(tensor.data.get() + (offset * sizeof element), &element, sizeof element);
  });
}

}  // namespace

Tensor Tensor::allocate(TensorType type) {
  require(type.is_static(), "A tensor of ", type, " has no size yet");
  const size_t bytes = std::max<size_t>(type.bytes(), 1);
  const size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, bytes) != 0) {
    fail("There is not enough memory for ", type, ", which takes ", bytes >> 20U, " MB");
  }
  // Kernels stream through large tensors, where small pages would miss the TLB all the time.
  if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
  return {std::move(type), std::shared_ptr<std::byte>(static_cast<std::byte*>(memory), std::free), {}};
}

Tensor Tensor::from_values(DType dtype, Shape shape, const std::vector<double>& values) {
  Tensor tensor = allocate({dtype, std::move(shape), {}});
  require(tensor.type.elements() == std::ssize(values), values.size(), " values do not fill ", tensor.type);
  for (int64_t offset = 0; offset < std::ssize(values); ++offset) tensor.set_number(offset, values[offset]);
  return tensor;
}

double Tensor::number(int64_t offset) const { return read<double>(*this, offset); }
int64_t Tensor::integer(int64_t offset) const { return read<int64_t>(*this, offset); }
void Tensor::set_number(int64_t offset, double value) const { write(*this, offset, value); }
void Tensor::set_integer(int64_t offset, int64_t value) const { write(*this, offset, value); }

Tensor Tensor::clone() const {
  Tensor copy = allocate(type);
  std::copy_n(data.get(), type.bytes(), copy.data.get());
  return copy;
}

Tensor Tensor::converted(DType dtype) const {
  Tensor copy = allocate({dtype, type.shape, type.layout});
  const int64_t count = type.bytes() / size_of(type.dtype);
  for (int64_t offset = 0; offset < count; ++offset) {
    if (is_float(type.dtype)) {
      copy.set_number(offset, number(offset));
    } else {
      copy.set_integer(offset, integer(offset));
    }
  }
  return copy;
}

}  // namespace spanlight
