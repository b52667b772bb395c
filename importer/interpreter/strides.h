// How PyTorch would lay a tensor out, which decides whether `reshape` or `contiguous` gives an alias.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

/// In the order of `c10::MemoryFormat`, whose numbers the files hold.
enum class MemoryFormat : uint8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

/// PyTorch's sizes, strides and storage offset, in elements.
struct Geometry {
  Shape shape;
  std::vector<int64_t> strides;
  /// kUnknownDim where only a run tells.
  int64_t offset = 0;

  /// Without gaps, with `order` from the outermost axis to the innermost.
  static Geometry dense(const Shape& shape, const Axes& order);
  static Geometry in_format(const Shape& shape, MemoryFormat format = MemoryFormat::Contiguous);

  /// The axes by falling stride.
  Axes order() const;
  /// Whether the elements lie as `other`'s of the same shape do. Axes of size 1 do not matter.
  bool has_strides_of(const Geometry& other) const;
  bool is_in_format(MemoryFormat format) const { return has_strides_of(in_format(shape, format)); }
  /// PyTorch's `suggest_memory_format`: the format that the strides are in the order of, gaps or not.
  MemoryFormat suggested_format() const;
  bool is_dense() const { return has_strides_of(dense(shape, order())); }
  /// How many elements of the storage lie from the first one to the last.
  int64_t extent() const;

  /// Starts `count` strides of `axis` later.
  void advance(int64_t axis, int64_t count);
  void remove_axis(int64_t axis);
  /// Absent where no strides describe the same elements in that shape.
  std::optional<Geometry> reshaped(const Shape& sizes) const;
  /// The geometry after a movement node; absent where no strides describe its result.
  std::optional<Geometry> after(const Node& node) const;
};

}  // namespace spanlight
