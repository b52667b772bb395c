// A convolution of one to three axes, as the IR's conv2d or conv3d.
#pragma once

#include <optional>

#include "importer/aten/term.h"

namespace spanlight::aten {

/// Each list has one number a spatial axis.
struct Convolution {
  Term x;
  Term weight;
  std::optional<Term> bias;
  Shape stride;
  Shape before;
  Shape after;
  Shape dilation;
  int64_t groups = 1;

  int64_t axes() const { return weight.rank() - 2; }
  int64_t reach(int64_t axis) const { return times(dilation[axis], weight.size(2 + axis) - 1); }
};

Term convolve(Convolution conv);
Term convolve_transposed(const Convolution& conv, const Shape& output_padding);

}  // namespace spanlight::aten
