// Describes a matched pattern to oneDNN.
#pragma once

#include <cstddef>
#include <oneapi/dnnl/dnnl.hpp>
#include <optional>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight::onednn {

/// oneDNN pads only with zeros, so an image that is padded with another byte is copied into a larger one.
struct Frame {
  /// Where the image lies in the larger one.
  dnnl::memory::desc interior;
  std::byte fill{};
};

struct Argument {
  /// DNNL_ARG_SRC and the like.
  int key = 0;
  /// Among the kernel's buffers.
  size_t buffer = 0;
  /// How the buffer holds it, and how the primitive needs it. These are equal where it needs no reorder.
  dnnl::memory::desc held;
  dnnl::memory::desc needed;
  bool is_constant = false;
  std::optional<Frame> frame;
};

struct Bounds {
  float low = 0;
  float high = 0;
};

struct Primitive {
  dnnl::primitive_desc description;
  /// The result comes last.
  std::vector<Argument> arguments;
  /// oneDNN's relu and clip turn NaN into a bound, so they are no post-ops: the kernel clamps afterwards.
  std::optional<Bounds> clamp;
};

/// `body` is a kernel that one of `dnnl_patterns` matched.
Primitive describe(const Graph& body, const dnnl::engine& engine);

}  // namespace spanlight::onednn
