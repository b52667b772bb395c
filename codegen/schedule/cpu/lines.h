// Convolution and pooling, one line of the output at a time.
#pragma once

#include <functional>

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen {

/// The same pixels of each line.
struct Strip {
  Index first;
  int64_t width = 0;
};

/// Computes a strip of one line of one image, in all its channels, within the caller's task.
using WriteLine = std::function<void(const Index& image, const Index& line)>;

/// For a convolution of one group whose filters stay in the cache.
WriteLine convolution_lines(KernelWriter& writer, const Node& anchor, const Strip& strip,
                            const Target& target);
/// For pooling and depthwise convolution. The strip is one of several equal ones, or the whole line.
WriteLine window_lines(KernelWriter& writer, const Node& anchor, const Strip& strip, const Target& target);

/// Whether a convolution has so few channels, such as an image's colours, that lines are its fastest way.
bool is_thin_convolution(const Graph& body, const Node& anchor, const Target& target);
/// Adds a phase that computes such a convolution.
void write_thin_convolution(KernelWriter& writer, const Node& anchor, const Target& target);

}  // namespace spanlight::codegen
