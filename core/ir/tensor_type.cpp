#include "core/ir/tensor_type.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/support/error.h"

namespace spanlight {
namespace {

struct DTypeFacts {
  std::string_view name;
  std::string_view torch_name;
  int64_t size;
};

/// In the order of DType.
constexpr std::array<DTypeFacts, 21> kDTypes{{
    {"bool", "bool", 1},
    {"u8", "uint8", 1},
    {"i8", "int8", 1},
    {"i16", "int16", 2},
    {"i32", "int32", 4},
    {"i64", "int64", 8},
    {"f16", "float16", 2},
    {"bf16", "bfloat16", 2},
    {"f32", "float32", 4},
    {"f64", "float64", 8},
    {"u16", "uint16", 2},
    {"u32", "uint32", 4},
    {"u64", "uint64", 8},
    {"c32", "complex32", 4},
    {"c64", "complex64", 8},
    {"c128", "complex128", 16},
    {"f8e4m3", "float8_e4m3fn", 1},
    {"f8e5m2", "float8_e5m2", 1},
    {"qu8", "quint8", 1},
    {"qi8", "qint8", 1},
    {"qi32", "qint32", 4},
}};

const DTypeFacts& facts(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)); }

int64_t checked_product(int64_t left, int64_t right) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(left, right, &product), "A tensor is too large to address");
  return product;
}

/// The shape with a panelled axis cut down to one panel, and the number of panels.
std::pair<Shape, int64_t> one_panel(const TensorType& type) {
  Shape shape = type.shape;
  const int64_t width = type.layout.panel;
  if (width == 0) return {shape, 1};
  int64_t& length = shape.at(type.layout.order.back());
  const int64_t panels = (length + width - 1) / width;
  length = width;
  return {shape, panels};
}

}  // namespace

int64_t size_of(DType dtype) { return facts(dtype).size; }
bool is_native(DType dtype) { return dtype <= DType::Float64; }
bool is_float(DType dtype) { return DType::Float16 <= dtype && dtype <= DType::Float64; }

bool is_integer(DType dtype) {
  return (DType::UInt8 <= dtype && dtype <= DType::Int64) ||
         (DType::UInt16 <= dtype && dtype <= DType::UInt64);
}

DType compute_type(DType dtype) {
  return dtype == DType::Float16 || dtype == DType::BFloat16 ? DType::Float32 : dtype;
}

std::string to_string(DType dtype) { return std::string(facts(dtype).name); }
std::string torch_name(DType dtype) { return std::string(facts(dtype).torch_name); }

std::optional<DType> parse_dtype(std::string_view name) {
  for (size_t index = 0; index < kDTypes.size(); ++index) {
    if (kDTypes[index].name == name || kDTypes[index].torch_name == name) return static_cast<DType>(index);
  }
  return std::nullopt;
}

int64_t element_count(const Shape& shape) {
  if (std::find(shape.begin(), shape.end(), kUnknownDim) != shape.end()) return 0;
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, checked_product);
}

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  Shape result = left.size() >= right.size() ? left : right;
  const Shape& shorter = left.size() >= right.size() ? right : left;
  const size_t offset = result.size() - shorter.size();
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& length = result[offset + axis];
    if (length == 1) length = shorter[axis];
    require(shorter[axis] == 1 || shorter[axis] == length, "the shapes ", left, " and ", right,
            " do not broadcast");
  }
  return result;
}

Layout Layout::permuted(Axes order) {
  if (std::is_sorted(order.begin(), order.end())) return {};
  return {.order = std::move(order)};
}

bool TensorType::is_static() const {
  return std::all_of(shape.begin(), shape.end(), [](int64_t length) { return length >= 0; });
}

int64_t TensorType::bytes() const {
  const auto [panel, panels] = one_panel(*this);
  return checked_product(checked_product(element_count(panel), panels), size_of(dtype));
}

Axes TensorType::order() const {
  if (!layout.order.empty()) return layout.order;
  Axes identity(shape.size());
  std::iota(identity.begin(), identity.end(), 0);
  return identity;
}

std::vector<int64_t> TensorType::strides() const {
  const auto [panel, panels] = one_panel(*this);
  const Axes axes = order();
  std::vector<int64_t> result(shape.size());
  int64_t stride = 1;
  for (int64_t depth = rank() - 1; depth >= 0; --depth) {
    result[axes[depth]] = stride;
    stride *= panel[axes[depth]] * (depth == layout.panel_depth ? panels : 1);
  }
  return result;
}

int64_t TensorType::panel_stride() const {
  if (layout.panel == 0) return 0;
  const int64_t axis = layout.order.at(layout.panel_depth);
  return strides()[axis] * one_panel(*this).first[axis];
}

bool same_arrangement(const TensorType& left, const TensorType& right) {
  if (left.layout.panel != 0 || right.layout.panel != 0) return left.layout == right.layout;
  const auto long_axes = [](const TensorType& type) {
    Axes axes = type.order();
    std::erase_if(axes, [&](int64_t axis) { return type.shape[axis] == 1; });
    return axes;
  };
  return long_axes(left) == long_axes(right);
}

std::string to_string(const TensorType& type) {
  std::vector<std::string> parts;
  for (const int64_t length : type.shape) parts.push_back(length == kUnknownDim ? "?" : cat(length));
  std::string text = cat(type.dtype, '[', join(parts, ","), ']');
  if (type.layout.order.empty()) return text;
  parts.clear();
  for (const int64_t axis : type.layout.order) parts.push_back(cat(axis));
  return cat(text, '{', join(parts, ","), type.layout.panel == 0 ? "" : cat('/', type.layout.panel),
             type.layout.interleave == 1 ? "" : cat('x', type.layout.interleave), '}');
}

}  // namespace spanlight
