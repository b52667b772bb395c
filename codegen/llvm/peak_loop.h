// A loop of nothing but one micro-kernel's instructions, whose speed is a roof of the roofline.
#pragma once

#include <cstdint>

#include "codegen/llvm/jit.h"
#include "core/ir/tensor.h"
#include "core/runtime/thread_pool.h"

namespace spanlight::codegen {

class PeakLoop {
 public:
  /// `interleave` says whether it multiplies float32, pairs of bfloat16 or quads of bytes.
  PeakLoop(const Target& target, MicroKernel kernel, int64_t interleave, int64_t tasks);

  void run(ThreadPool& pool) const;
  /// Of one run, with a multiply-add counted as two.
  double flops() const { return flops_; }

 private:
  Jit jit_;
  int64_t tasks_;
  PhaseFunction* function_ = nullptr;
  Tensor words_;
  double flops_ = 0;
};

}  // namespace spanlight::codegen
