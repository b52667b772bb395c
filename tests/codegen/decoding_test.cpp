// The CPU's kernels for language models, against LibTorch: attention with a running softmax, and projections.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include <optional>
#include "core/ops/attention_forms.h"
#include "tests/codegen/kernel_case.h"

namespace spanlight::test {
namespace {

using enum DType;

constexpr double kHidden = -std::numeric_limits<double>::infinity();
constexpr double kLowest = std::numeric_limits<float>::lowest();

TensorType packed_type(const KernelCase& kernel, DType dtype, const Shape& shape) {
  TensorType type{dtype, shape};
  type.layout = {type.order(), panel_width(kernel.target(), Float32, shape.back()), type.rank() - 2};
  return type;
}

Value packed(KernelCase& kernel, Value plain) {
  const TensorType type = packed_type(kernel, kernel.builder().dtype(plain), kernel.shape(plain));
  return kernel.builder().add("relayout", {.inputs = {plain}, .results = {{.type = type}}}).value();
}

ScheduleChoices as_form(AttentionForm form) { return {{kAttentionFormChoice, {static_cast<int64_t>(form)}}}; }

/// Each row sees a window of the keys, which may be empty.
Value windows(KernelCase& kernel, const Shape& shape, double hidden) {
  const int64_t keys = shape.back();
  std::vector<double> mask(element_count(shape), hidden);
  const int64_t first = kernel.between(0, keys - 1);
  for (int64_t row = 0; row < std::ssize(mask) / keys; ++row) {
    const int64_t end =
        kernel.one_in(8) ? first : std::min(keys, first + row + kernel.between(1, keys / 2 + 1));
    for (int64_t key = first; key < end; ++key)
      mask[(row * keys) + key] = kernel.one_in(9) ? hidden : kernel.between(-3, 3);
  }
  return kernel.input_of({Float32, shape}, mask);
}

Value attend(KernelCase& kernel, Value queries, Value keys, Value values, std::optional<Value> mask,
             bool is_safe) {
  Value scores = kernel.op("matmul", {queries, packed(kernel, kernel.builder().transpose(keys, {0, 2, 1}))});
  if (mask) scores = kernel.op("add", {scores, *mask});
  const Value weights = kernel.op("softmax", {scores}, {{"axes", Axes{2}}, {"safe", is_safe}});
  return kernel.op("matmul", {weights, packed(kernel, values)});
}

Value random_attention(KernelCase& kernel, int64_t queries) {
  const auto keys = kernel.one_of<int64_t>({1, 17, 256, 300, 777});
  const auto depth = kernel.one_of<int64_t>({3, 16, 40});
  const int64_t groups = kernel.between(1, 2);
  const auto sharing = kernel.one_of<int64_t>({1, 3, 10});
  const DType held = kernel.one_in(3) ? BFloat16 : Float32;
  const auto cache = [&](int64_t width) {
    Builder& build = kernel.builder();
    const Value own = kernel.input({held, {groups, 1, keys, width}}, -1, 1);
    return build.reshape(build.broadcast(own, {groups, sharing, keys, width}),
                         {groups * sharing, keys, width});
  };
  const Value query = kernel.input({Float32, {groups * sharing, queries, depth}}, -1, 1);
  const Value cached_keys = cache(depth);
  const Value cached_values = cache(kernel.one_of<int64_t>({1, 24, 130}));
  std::optional<Value> mask;
  if (!kernel.one_in(5)) {
    const Shape shape{kernel.one_in(3) ? groups * sharing : 1, kernel.one_in(3) ? 1 : queries, keys};
    mask = windows(kernel, shape, kernel.one_in(2) ? kHidden : kLowest);
  }
  return attend(kernel, query, cached_keys, cached_values, mask, kernel.one_in(2));
}

TEST(RunningSoftmax, FewQueriesOfRandomHeadsAndMasks) {
  for (uint64_t seed = 0; seed < 32; ++seed) {
    KernelCase kernel(seed);
    kernel.expect_as_libtorch(random_attention(kernel, kernel.between(1, 4)), {}, 4,
                              as_form(AttentionForm::FewQueries));
  }
}

TEST(RunningSoftmax, KeyBlocksOfRandomHeadsAndMasks) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    KernelCase kernel(seed);
    kernel.expect_as_libtorch(random_attention(kernel, kernel.one_of<int64_t>({1, 7, 49, 101})), {}, 4,
                              as_form(AttentionForm::KeyBlocks));
  }
}

/// A block's peak lies a little above the reference, about as far as it may, or beyond what a weight can
/// hold.
TEST(RunningSoftmax, FollowsScoresThatClimbOrFall) {
  constexpr int64_t kKeys = 1100;
  for (uint64_t seed = 0; seed < 4; ++seed) {
    KernelCase kernel(seed);
    std::vector<double> ramps;
    for (const double slope : {1.0 / 256, 1.0 / 32, 1.0, -1.0 / 32}) {
      for (int64_t key = 0; key < kKeys; ++key) ramps.push_back(slope * static_cast<double>(key - kKeys));
    }
    const Value query = kernel.input({Float32, {1, 4, 8}}, -1, 1);
    const Value keys = kernel.input({Float32, {1, kKeys, 8}}, -1, 1);
    const Value values = kernel.input({Float32, {1, kKeys, 8}});
    kernel.expect_as_libtorch(
        attend(kernel, query, keys, values, kernel.input_of({Float32, {4, kKeys}}, ramps), true), {}, 4,
        as_form(seed % 2 == 0 ? AttentionForm::FewQueries : AttentionForm::KeyBlocks));
  }
}

TEST(RunningSoftmax, WeighsPairsOfBfloat16OnEachMicroKernel) {
  const std::vector<Target> targets = micro_kernel_targets();
  for (uint64_t seed = 0; seed < 4 * targets.size(); ++seed) {
    KernelCase kernel(seed, targets[seed % targets.size()]);
    Builder& build = kernel.builder();
    const auto in_pairs = [&](Value plain) {
      TensorType type = packed_type(kernel, BFloat16, kernel.shape(plain));
      type.layout.interleave = 2;
      return build.add("relayout", {.inputs = {build.cast(plain, BFloat16)}, .results = {{.type = type}}})
          .value();
    };
    const auto keys = kernel.one_of<int64_t>({2, 34, 300});
    const Value query = kernel.input({BFloat16, {2, kernel.one_of<int64_t>({7, 49}), 16}}, -1, 1);
    const Value by_column = build.transpose(kernel.input({Float32, {2, keys, 16}}, -1, 1), {0, 2, 1});
    const Value scores = kernel.op("matmul", {query, in_pairs(by_column)}, {{"wide", true}});
    const Value weights =
        build.cast(kernel.op("softmax", {scores}, {{"axes", Axes{2}}, {"safe", true}}), BFloat16);
    // Values of one sign keep the rounding of the weights small beside each result.
    const Value values = kernel.input({Float32, {2, keys, kernel.one_of<int64_t>({1, 24, 130})}}, 1, 3);
    const Value result = kernel.op("matmul", {weights, in_pairs(values)}, {{"wide", true}});
    kernel.expect_as_libtorch(
        build.cast(result, BFloat16), {}, 1,
        as_form(kernel.one_in(2) ? AttentionForm::WholeRows : AttentionForm::KeyBlocks));
  }
}

TEST(RunningSoftmax, NeverReadsTheValuesBeyondTheLiveKeys) {
  constexpr int64_t kKeys = 1000;
  constexpr int64_t kLive = 200;
  constexpr int64_t kKeysInABlock = 256;
  for (const AttentionForm form : {AttentionForm::FewQueries, AttentionForm::KeyBlocks}) {
    KernelCase kernel(1);
    std::vector<double> mask(kKeys, kHidden);
    std::fill_n(mask.begin(), kLive, 0);
    std::vector<double> values(kKeys * 16, std::nan(""));
    std::fill_n(values.begin(), (form == AttentionForm::FewQueries ? kLive : kKeysInABlock) * 16, 3);
    const Value query = kernel.input({Float32, {1, 2, 16}});
    const Value keys = kernel.input({Float32, {1, kKeys, 16}});
    const Value cached = kernel.input_of({Float32, {1, kKeys, 16}}, values);
    const Value result = attend(kernel, query, keys, cached, kernel.input_of({Float32, {kKeys}}, mask), true);
    const Tensor got = kernel.run(result, {}, as_form(form));
    for (int64_t at = 0; at < got.type.elements(); ++at) EXPECT_NEAR(got.number(at), 3, 1e-5);
  }
}

TEST(RunningSoftmax, ANanOrAnInfinityAmongTheLiveScoresReachesItsRow) {
  constexpr int64_t kKeys = 600;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    KernelCase kernel(seed);
    std::vector<double> mask(4 * kKeys, kHidden);
    mask[kKeys + kernel.between(0, kKeys - 1)] = std::nan("");
    mask[(2 * kKeys) + kernel.between(0, kKeys - 1)] = -kHidden;
    mask[(3 * kKeys) + kernel.between(0, kKeys - 1)] = -1e30;
    const Value query = kernel.input({Float32, {1, 4, 8}});
    const Value keys = kernel.input({Float32, {1, kKeys, 8}});
    const Value values = kernel.input({Float32, {1, kKeys, 8}});
    const Value result =
        attend(kernel, query, keys, values, kernel.input_of({Float32, {4, kKeys}}, mask), seed < 4);
    kernel.expect_as_libtorch(result, {}, 1,
                              as_form(seed % 2 == 0 ? AttentionForm::FewQueries : AttentionForm::KeyBlocks));
  }
}

TEST(Projections, SideBySideOrGatedWithOrWithoutTheirNorm) {
  for (uint64_t seed = 0; seed < 24; ++seed) {
    KernelCase kernel(seed);
    const auto depth = kernel.one_of<int64_t>({5, 64, 200});
    Value rows = kernel.input({Float32, {kernel.between(1, 2), kernel.between(1, 2), depth}});
    if (kernel.one_in(2))
      rows = kernel.op("rms_norm", {rows, kernel.input({Float32, {depth}})},
                       {{"axes", Axes{2}}, {"epsilon", 1e-5}});
    const auto columns = [&] { return kernel.one_of<int64_t>({3, 64, 100, 900}); };
    const auto project = [&](int64_t width) {
      const Value product =
          kernel.op("matmul", {rows, kernel.input(packed_type(kernel, Float32, {depth, width}), -1, 1)});
      return kernel.one_in(2) ? kernel.op("add", {product, kernel.input({Float32, {width}})}) : product;
    };
    if (seed % 3 == 0) {
      const int64_t width = columns();
      const Value gate = kernel.op("sigmoid", {project(width)});
      kernel.expect_as_libtorch(kernel.op("mul", {gate, project(width)}), {}, 16);
    } else {
      const Value joined =
          kernel.op("concat", {project(columns()), project(columns()), project(columns())}, {{"axis", 2}});
      kernel.expect_as_libtorch(joined, {}, 16);
    }
  }
}

}  // namespace
}  // namespace spanlight::test
