// The 3-D convolution of narrow groups against LibTorch.
#include "core/ops/conv3d.h"

#include <gtest/gtest.h>

#include "tests/codegen/kernel_case.h"

namespace spanlight::test {
namespace {

/// How the channels are grouped.
struct Groups {
  int64_t count;
  int64_t channels;
  int64_t filters;
};

void expect_right(KernelCase& kernel, const Groups& groups, int64_t width) {
  const Layout channels_last = Layout::permuted({0, 2, 3, 1});
  const DType dtype = kernel.one_in(5) ? DType::Float64 : DType::Float32;
  const Shape taps{kernel.between(1, 3), kernel.between(1, 3), kernel.between(1, 3)};
  const auto step = [&] { return kernel.one_of<int64_t>({1, 1, 2}); };
  const auto padding = [&] { return kernel.between(0, 3); };
  const int64_t planes = kernel.between(5, 6);
  const int64_t filters = groups.count * groups.filters;
  const Value x = kernel.input(
      {dtype, {kernel.between(1, 2) * planes, groups.count * groups.channels, 5, width}, channels_last});
  const Value weight =
      kernel.input({dtype, {taps[0] * groups.channels, filters, taps[1], taps[2]}, channels_last});
  const Value sums = kernel.op(kConv3d, {x, weight},
                               {{"stride", Shape{step(), step()}},
                                {"padding", Shape{padding(), padding(), padding(), padding()}},
                                {"dilation", Shape{step(), step()}},
                                {"groups", groups.count},
                                {kDepth, Shape{planes, step(), step(), padding(), padding()}}});
  const Value result = kernel.op("add", {sums, kernel.input({dtype, {filters, 1, 1}})});
  kernel.expect_as_libtorch(result, channels_last,
                            1 + static_cast<double>(element_count(taps) * groups.channels) / 8);
}

TEST(Conv3d, DepthwiseAndInNarrowGroups) {
  const std::vector<Groups> kinds{{3, 1, 1}, {19, 1, 1}, {4, 1, 2}, {5, 2, 2}, {3, 8, 8}, {2, 16, 16}};
  for (uint64_t seed = 0; seed < 24; ++seed) {
    KernelCase kernel(seed);
    expect_right(kernel, kinds[seed / 4], kernel.between(5, 11));
  }
}

TEST(Conv3d, OneChannelHasPixelsInItsVectors) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    KernelCase kernel(seed);
    expect_right(kernel, {1, 1, 1}, Shape{7, 33, 150}[seed / 4]);
  }
}

}  // namespace
}  // namespace spanlight::test
