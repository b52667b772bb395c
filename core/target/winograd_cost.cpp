#include "core/target/winograd_cost.h"

#include <algorithm>

namespace spanlight {
namespace {

constexpr int64_t kElementBytes = sizeof(float);
constexpr double kVectorMultipliesPerCycle = 2;
constexpr double kCyclesPerTransformedVector = 3;
constexpr double kCyclesPerMissingVector = 3;
constexpr double kMemoryBytesPerCycle = 4;
constexpr double kLastCacheBytesPerCycle = 16;
constexpr double kSpilledBytesPerCycle = 24;

double lanes_of(const Target& target) { return static_cast<double>(target.lanes(DType::Float32)); }

double filter_bytes(const WinogradWork& work) {
  return static_cast<double>((work.points - work.missing_points) * work.channels * work.filters *
                             kElementBytes);
}

double multiplying(const WinogradWork& work, const Target& target) {
  const double vectors = static_cast<double>(work.channels * work.filters) / lanes_of(target);
  const double cycles = static_cast<double>(work.points * work.tiles) / kVectorMultipliesPerCycle;
  return vectors * (cycles + (static_cast<double>(work.missing_points) * kCyclesPerMissingVector));
}

/// The inputs or the sums, which have `width` elements for each tile and point.
double transforming(const WinogradWork& work, int64_t width, const Target& target) {
  return static_cast<double>(work.points * work.tiles * width) / lanes_of(target) *
         kCyclesPerTransformedVector;
}

}  // namespace

double layer_cycles(const WinogradWork& layer, bool transforms, const Target& target) {
  const double fetching = filter_bytes(layer) / kMemoryBytesPerCycle;
  return std::max(multiplying(layer, target), fetching) +
         (transforms ? transforming(layer, layer.channels + layer.filters, target) : 0);
}

double input_cycles(const WinogradWork& task, const Target& target) {
  return transforming(task, task.channels, target);
}

double task_cycles(const WinogradWork& task, const Target& target) {
  const double fetching = filter_bytes(task) / kLastCacheBytesPerCycle;
  const int64_t spilled =
      std::max<int64_t>(0, (task.scratch_elements() * kElementBytes) - (target.l2_bytes / 2));
  return multiplying(task, target) + transforming(task, task.filters, target) + fetching +
         (static_cast<double>(spilled) / kSpilledBytesPerCycle);
}

}  // namespace spanlight
