// A library of custom ops, as a user would build one.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace {

at::Tensor count_and_double(const at::Tensor& x, const at::Tensor& calls) {
  calls.add_(1);
  return x.mul(2);
}

}  // namespace

TORCH_LIBRARY(sample, library) {
  library.def("count_and_double(Tensor x, Tensor(a!) calls) -> Tensor");
  library.impl("count_and_double", c10::kCPU, count_and_double);
}
