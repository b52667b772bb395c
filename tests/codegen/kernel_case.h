// Builds one kernel with seeded data, runs it between pages that may not be touched, and checks its result.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/ir/tensor.h"
#include "core/ops/builder.h"
#include "core/runtime/device.h"

namespace spanlight::test {

/// The host, and on it the vectors and registers of AVX2, NEON and AVX-512, which LLVM splits where the
/// host's are narrower. The third has small caches, so that small products are blocked as large ones are.
const std::vector<Target>& test_targets();
inline constexpr size_t kNeonWidths = 2;
inline constexpr size_t kAvx512Widths = 3;

/// The portable form in each width of vectors, and each set of instructions in each width that the host has.
std::vector<Target> micro_kernel_targets();

std::shared_ptr<const Kernel> load_kernel(Device& device, const KernelSource& source, ThreadPool& pool);

class KernelCase {
 public:
  /// The seed also picks the target.
  explicit KernelCase(uint64_t seed);
  KernelCase(uint64_t seed, Target target);

  const Target& target() const { return target_; }
  Builder& builder() { return builder_; }
  const Shape& shape(Value value) const { return builder_.shape(value); }

  /// Both ends are included.
  int64_t between(int64_t low, int64_t high);
  bool one_in(int64_t chances) { return between(1, chances) == 1; }
  template <typename Item>
  Item one_of(const std::vector<Item>& items) {
    return items[between(0, std::ssize(items) - 1)];
  }
  Axes any_order(size_t rank);
  /// Row-major half of the time.
  Layout any_layout(size_t rank);

  /// Numbers between `low` and `high`, cut off to the dtype.
  Value input(const TensorType& type, double low = -2, double high = 2);
  /// The values are in row-major order, and repeat.
  Value input_of(const TensorType& type, const std::vector<double>& values);
  Value op(OpName name, std::vector<Value> inputs, Attributes attributes = {});

  KernelSource source(Value output, const Layout& layout = {}) const;
  /// The result, row-major.
  Tensor run(Value output, const Layout& layout = {}, const ScheduleChoices& choices = {}) const;
  /// The error allowed is the dtype's usual one times `scale + |expected|`. On a device that compiles
  /// slowly, only the cases that sampling.h picks are run.
  void expect_as_libtorch(Value output, const Layout& layout = {}, double scale = 1,
                          const ScheduleChoices& choices = {}) const;

 private:
  uint64_t seed_;
  uint64_t state_;
  Target target_;
  NodeIds ids_;
  Builder builder_{ids_};
  std::vector<Tensor> inputs_;
};

}  // namespace spanlight::test
