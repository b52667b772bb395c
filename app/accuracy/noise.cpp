// Each block is first summed in vectors of float32, as if all were ordinary numbers. Where the result shows
// that they were not, the block is done again element by element.
#include "app/accuracy/noise.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "app/accuracy/lanes.h"
#include "core/protocol/accuracy.h"
#include "core/runtime/thread_pool.h"

namespace spanlight {
namespace {

/// The squares of smaller numbers, and of their errors, vanish in float32.
constexpr double kLeastSquared = 1e-10;
constexpr int64_t kBlocksOfATask = 8;

double sum_of(const FloatLanes& lanes) {
  double sum = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) sum += lanes[lane];
  return sum;
}

Interval interval_of(const FloatLanes& low, const FloatLanes& high) {
  Interval interval;
  for (size_t lane = 0; lane < kLanes; ++lane) interval.add({low[lane], high[lane]});
  return interval;
}

/// What one pass over a block gives, whose length is a multiple of kLanes.
struct LaneSums {
  FloatLanes low;
  FloatLanes high;
  FloatLanes signal;
  FloatLanes noise;
};

/// `low`, `high` and `signal` are those of `reference`.
SPANLIGHT_VECTORIZED void sum_lanes(const float* ours, std::span<const float> reference, LaneSums& sums) {
  FloatLanes low = FloatLanes{} + INFINITY;
  FloatLanes high = -low;
  FloatLanes signal{};
  FloatLanes noise{};
  const float* const end = reference.data() + reference.size();
  for (const float* next = reference.data(); next < end; next += kLanes, ours += kLanes) {
    const FloatLanes expected = *reinterpret_cast<const UnalignedLanes*>(next);
    const FloatLanes difference = *reinterpret_cast<const UnalignedLanes*>(ours) - expected;
    low = low < expected ? low : expected;
    high = high > expected ? high : expected;
    signal += expected * expected;
    noise += difference * difference;
  }
  sums = {low, high, signal, noise};
}

std::optional<Noise> noise_in_vectors(std::span<const float> ours, std::span<const float> reference,
                                      float mask_level) {
  if (ours.size() % kLanes != 0) return std::nullopt;
  // The form for AVX2 takes a vector to be aligned to its size.
  alignas(sizeof(FloatLanes)) LaneSums lanes;
  sum_lanes(ours.data(), reference, lanes);
  const Noise sums{sum_of(lanes.signal), sum_of(lanes.noise), std::ssize(ours), 0,
                   interval_of(lanes.low, lanes.high)};
  const bool is_tiny = sums.reference.max_abs() > 0 && sums.reference.max_abs() < kLeastSquared;
  if (!std::isfinite(sums.signal + sums.noise) || is_tiny || sums.reference.low <= mask_level)
    return std::nullopt;
  return sums;
}

Extent extent_by_element(std::span<const float> numbers) {
  Extent extent;
  for (const float number : numbers) {
    extent.counts.add(number);
    if (!std::isfinite(number)) continue;
    extent.finite.add({number, number});
    if (number > kMaskLevel) extent.above_masks.add({number, number});
  }
  return extent;
}

Noise noise_by_element(std::span<const float> ours, std::span<const float> reference, float mask_level) {
  Noise sums;
  for (size_t offset = 0; offset < ours.size(); ++offset) {
    const double expected = reference[offset];
    if (!std::isfinite(expected) || expected <= mask_level) continue;
    ++sums.compared;
    sums.reference.add({reference[offset], reference[offset]});
    if (std::isfinite(ours[offset])) {
      sums.signal += expected * expected;
      sums.noise += (ours[offset] - expected) * (ours[offset] - expected);
    } else {
      ++sums.lost;
    }
  }
  return sums;
}

/// The parts are added in their order, so that the result does not depend on the threads.
template <typename Sum, typename OfBlock>
Sum sum_over_blocks(int64_t blocks, ThreadPool* pool, const OfBlock& of_block) {
  std::vector<Sum> parts((blocks + kBlocksOfATask - 1) / kBlocksOfATask);
  const auto run_tasks = [&](const ThreadPool::Batch& batch) {
    const int64_t end = std::min(batch.end * kBlocksOfATask, blocks);
    for (int64_t block = batch.begin * kBlocksOfATask; block < end; ++block)
      parts[block / kBlocksOfATask].add(of_block(block));
  };
  if (pool != nullptr && parts.size() > 1) {
    pool->parallel_for(std::ssize(parts), run_tasks);
  } else {
    run_tasks({.end = std::ssize(parts)});
  }
  Sum total;
  for (const Sum& part : parts) total.add(part);
  return total;
}

}  // namespace

void Interval::add(const Interval& other) {
  low = std::min(low, other.low);
  high = std::max(high, other.high);
}

double Interval::max_abs() const { return low > high ? 0 : std::max(std::abs(low), std::abs(high)); }

void Extent::add(const Extent& other) {
  finite.add(other.finite);
  above_masks.add(other.above_masks);
  counts.nans += other.counts.nans;
  counts.positive_infinities += other.counts.positive_infinities;
  counts.negative_infinities += other.counts.negative_infinities;
  counts.has_low = counts.has_low || other.counts.has_low;
}

Extent measure_extent(const Numbers& numbers, ThreadPool* pool) {
  return sum_over_blocks<Extent>(numbers.blocks(), pool, [&](int64_t index) {
    Numbers::Buffer buffer;
    const std::span<const float> block = numbers.block(index, buffer);
    const std::optional<Noise> sums = noise_in_vectors(block, block, kMaskLevel);
    return sums ? Extent{sums->reference, sums->reference} : extent_by_element(block);
  });
}

void Noise::add(const Noise& other) {
  signal += other.signal;
  noise += other.noise;
  compared += other.compared;
  lost += other.lost;
  reference.add(other.reference);
}

double Noise::error() const {
  if (lost > 0) return kWorstError;
  // Noise on a reference of zeros is as bad as can be, but has lost no number.
  return noise == 0 ? 0 : std::min(std::sqrt(noise / signal), kWorstError / 10);
}

double Noise::decibels() const {
  return std::clamp(-20 * std::log10(error()), -kMostDecibels, kMostDecibels);
}

Noise measure_noise(const Numbers& ours, const Numbers& reference, float mask_level, ThreadPool* pool,
                    bool overwrites_reference) {
  return sum_over_blocks<Noise>(ours.blocks(), pool, [&](int64_t index) {
    Numbers::Buffer our_buffer;
    Numbers::Buffer their_buffer;
    const std::span<const float> block = ours.block(index, our_buffer);
    const std::span<const float> expected = reference.block(index, their_buffer);
    std::optional<Noise> sums = noise_in_vectors(block, expected, mask_level);
    if (!sums) sums = noise_by_element(block, expected, mask_level);
    const bool is_equal = sums->error() == 0 && sums->compared == std::ssize(block);
    if (overwrites_reference && !is_equal) reference.write_block(index, block);
    return *sums;
  });
}

}  // namespace spanlight
