#include "core/target/winograd_cost.h"

#include <algorithm>

namespace spanlight {
namespace {

constexpr int64_t kElementBytes = sizeof(float);
constexpr double kVectorMultipliesPerCycle = 2;
constexpr double kCyclesPerTransformedVector = 3;
constexpr double kMemoryBytesPerCycle = 4;
constexpr double kLastCacheBytesPerCycle = 16;
constexpr double kSpilledBytesPerCycle = 24;

double lanes_of(const Target& target) { return static_cast<double>(target.lanes(DType::Float32)); }

double weights_of(const WinogradWork& work) {
  return static_cast<double>(work.points * work.channels * work.filters);
}

double multiplying(const WinogradWork& work, const Target& target) {
  return weights_of(work) * static_cast<double>(work.tiles) / (lanes_of(target) * kVectorMultipliesPerCycle);
}

double transforming(const WinogradWork& work, const Target& target) {
  return static_cast<double>(work.scratch_elements()) / lanes_of(target) * kCyclesPerTransformedVector;
}

}  // namespace

double layer_cycles(const WinogradWork& layer, bool transforms, const Target& target) {
  const double fetching = weights_of(layer) * kElementBytes / kMemoryBytesPerCycle;
  return std::max(multiplying(layer, target), fetching) + (transforms ? transforming(layer, target) : 0);
}

double task_cycles(const WinogradWork& task, const Target& target) {
  const double fetching = weights_of(task) * kElementBytes / kLastCacheBytesPerCycle;
  const int64_t spilled =
      std::max<int64_t>(0, (task.scratch_elements() * kElementBytes) - (target.l2_bytes / 2));
  return multiplying(task, target) + transforming(task, target) + fetching +
         (static_cast<double>(spilled) / kSpilledBytesPerCycle);
}

}  // namespace spanlight
