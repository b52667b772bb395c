// What a value is: its element type, its shape, and how its elements lie in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spanlight {

/// The types up to Float64 are native. Only LibTorch computes on the rest.
enum class DType : uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  UInt16,
  UInt32,
  UInt64,
  Complex32,
  Complex64,
  Complex128,
  Float8E4M3,
  Float8E5M2,
  QUInt8,
  QInt8,
  QInt32,
};

int64_t size_of(DType dtype);
bool is_native(DType dtype);
bool is_float(DType dtype);
/// Bool is not an integer.
bool is_integer(DType dtype);
/// Float32 for the 16-bit floats, which are storage types; otherwise `dtype` itself.
DType compute_type(DType dtype);
/// `f32`
std::string to_string(DType dtype);
/// `float32`
std::string torch_name(DType dtype);
/// Reads either spelling.
std::optional<DType> parse_dtype(std::string_view name);

using Shape = std::vector<int64_t>;
using Axes = std::vector<int64_t>;
inline constexpr int64_t kUnknownDim = -1;

int64_t element_count(const Shape& shape);
/// NumPy's rule. Throws where the shapes do not agree.
Shape broadcast_shapes(const Shape& left, const Shape& right);

/// A dense arrangement of a logical shape. The default is row-major.
///
/// With `panel` set, `order.back()` is cut into panels of that width, the last one padded to full width.
/// The panel's number is stored just before `order[panel_depth]`, and the position within it innermost:
/// a [K,N] matrix with order {0,1}, panel 16 and depth 0 lies as [ceil(N/16)][K][16].
///
/// With `interleave` above 1, so many neighbours along the second-last axis of `order` lie together,
/// innermost of all, as an instruction that multiplies pairs or quads wants them. With 4, that matrix lies as
/// [ceil(N/16)][K/4][16][4]. It needs a panel, and must divide that axis.
struct Layout {
  /// Logical axes from outermost to innermost. Empty means row-major without panels.
  Axes order;
  int64_t panel = 0;
  int64_t panel_depth = 0;
  int64_t interleave = 1;

  /// The canonical form of an order: empty where it is the identity.
  static Layout permuted(Axes order);
  friend bool operator==(const Layout&, const Layout&) = default;
};

struct TensorType {
  DType dtype = DType::Float32;
  Shape shape;
  Layout layout;

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  /// Whether every dimension is known.
  bool is_static() const;
  int64_t elements() const { return element_count(shape); }
  /// Bytes of storage, with a panel's padding.
  int64_t bytes() const;
  /// The layout's order, spelled out for row-major too.
  Axes order() const;
  /// Elements between neighbours along each logical axis; along a panelled axis, within one panel. They are
  /// as if nothing were interleaved.
  std::vector<int64_t> strides() const;
  /// Elements between the starts of neighbouring panels.
  int64_t panel_stride() const;
  /// The same dtype and shape, row-major.
  TensorType plain() const { return {dtype, shape, {}}; }

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

/// Whether two types of one shape keep each element at the same offset. Axes of size 1 do not matter.
bool same_arrangement(const TensorType& left, const TensorType& right);

/// `f32[1,64,56,56]`, then any layout: `{0,2,3,1}`, or `{0,1/16}` with panels, or `{0,1/16x4}` where they are
/// also interleaved. An unknown dimension is `?`.
std::string to_string(const TensorType& type);

}  // namespace spanlight
