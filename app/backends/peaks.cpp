#include "app/backends/peaks.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "app/backends/backends.h"
#include "app/program/memory.h"
#include "codegen/llvm/amx_check.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/llvm/peak_loop.h"
#include "core/analysis/floors.h"
#include "core/lower/pipeline.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

/// The first trial may pay for page faults or for a driver's compiler.
constexpr int kFewestTrials = 4;
constexpr double kTrialMilliseconds = 20;
/// Once a whole run takes so long, a larger one is not tried. That ends the measuring of a very slow device.
constexpr double kLongestRunMilliseconds = 100;
/// A kernel may be this much faster than the peaks allow by the chance of the clock alone.
constexpr double kLeastExcess = 1.05;

/// Whatever else the machine does only slows a trial down, so the shortest counts.
double shortest_seconds(const std::function<double()>& trial_milliseconds) {
  const Stopwatch elapsed;
  double shortest = trial_milliseconds();
  for (int trial = 1; trial < kFewestTrials || elapsed.milliseconds() < kTrialMilliseconds; ++trial)
    shortest = std::min(shortest, trial_milliseconds());
  return std::max(shortest, 1e-6) / 1e3;
}

/// With nothing but these instructions, each on operands that are in registers.
double host_flops(int threads, MicroKernel kernel, int64_t interleave) {
  ThreadPool pool(threads);
  const codegen::PeakLoop loop(host_target(), kernel, interleave, pool.size());
  const double seconds = shortest_seconds([&] {
    const Stopwatch stopwatch;
    loop.run(pool);
    return stopwatch.milliseconds();
  });
  return loop.flops() / seconds;
}

void add_host_roofs(int threads, DevicePeaks& peaks) {
  const Target target = host_target();
  peaks.flops_per_second = host_flops(threads, MicroKernel::Fma, 1);
  peaks.method = cat("Multiply-adds in ", target.vector_bytes * 8, "-bit registers");
  const bool uses_amx = target.has_amx && amx_refusal().empty();
  for (const auto& [precision, interleave] : {std::pair{Precision::BFloat16, 2}, {Precision::Int8, 4}}) {
    const MicroKernel kernel = uses_amx ? MicroKernel::Amx : vector_micro_kernel(target, interleave);
    if (kernel == MicroKernel::Portable) continue;
    // Two of vpmaddwd, which is as fast as a multiply-add, take four bytes in each lane.
    const bool is_estimate = kernel == MicroKernel::Vpmaddwd;
    peaks.flops_by_precision[to_string(precision)] =
        is_estimate ? 2 * peaks.flops_per_second : host_flops(threads, kernel, interleave);
    peaks.method += cat(", ", precision, is_estimate ? " estimated as twice that" : cat(" by ", kernel));
  }
}

struct Timing {
  /// Of the kernels, without the copies to and from the device.
  double seconds = 0;
  bool is_too_slow_to_grow = false;
};

/// Of one op of `operand`.
Timing timing_of(const VirtualDevice& device, const ProgramOptions& options, const Tensor& operand,
                 const std::function<Value(Builder&, Value)>& compute) {
  Origins origins;
  NodeIds ids;
  Builder builder(ids);
  builder.stamp({.spans = {origins.add_span({kRootScope, kRootCall, "The measurement of peaks", {}})}});
  const Value result = compute(builder, builder.input("operand", operand.type));
  const Lowering lowering = lower(
      {std::make_shared<Graph>(builder.finish({result})), origins, {.device = device}, {host_target()}});
  Program program(make_artifact(lowering.stages.back().graph), origins, options);
  double quickest_run = INFINITY;
  const double seconds = shortest_seconds([&] {
    const Stopwatch run;
    double total = 0;
    program.run(
        {operand},
        [&](const Graph&, const PlanStep& step, std::span<const Tensor>, double milliseconds) {
          total += step.group ? milliseconds : 0;
        },
        Watching::Times);
    quickest_run = std::min(quickest_run, run.milliseconds());
    return total;
  });
  return {seconds, quickest_run > kLongestRunMilliseconds};
}

Tensor ones(const Shape& shape) {
  Tensor tensor = Tensor::allocate({DType::Float32, shape, {}});
  std::ranges::fill(tensor.elements<float>(), 1.0F);
  return tensor;
}

Timing timing_of_adding(const VirtualDevice& device, const ProgramOptions& options, const Tensor& operand) {
  return timing_of(device, options, operand,
                   [](Builder& builder, Value x) { return builder.op("add", {x, x}); });
}

/// Reading alone is the faster on some machines, and reading with writing on others. Either touches `bytes`
/// of `memory`.
Timing timing_of_touching(const VirtualDevice& device, const ProgramOptions& options, const Tensor& memory,
                          int64_t bytes) {
  constexpr int64_t kRow = 4096;
  const auto first = [&](int64_t length) {
    return Tensor{{DType::Float32, {length / kRow / size_of(DType::Float32), kRow}, {}}, memory.data, {}};
  };
  const Timing reading = timing_of(device, options, first(bytes), [](Builder& builder, Value x) {
    return builder.op("sum", {x}, {{"axes", Axes{1}}, {"keep", false}});
  });
  return std::ranges::min({reading, timing_of_adding(device, options, first(bytes / 2))}, {},
                          &Timing::seconds);
}

/// From a size that fits a core's own cache to one that fits none.
std::vector<CacheRate> cache_rates(const VirtualDevice& device, const ProgramOptions& options) {
  constexpr int64_t kSmallest = int64_t{1} << 20U;
  constexpr int64_t kLargerThanCaches = int64_t{256} << 20U;
  constexpr int64_t kGrowth = 4;
  const int64_t room = available_memory().value_or(INT64_MAX) / 8;
  int64_t bytes = kLargerThanCaches;
  while (bytes > room && bytes > kSmallest) bytes /= kGrowth;
  const Tensor memory = ones({bytes / size_of(DType::Float32)});
  std::vector<CacheRate> rates;
  for (int64_t size = kSmallest; size <= bytes; size *= kGrowth) {
    const Timing timing = timing_of_touching(device, options, memory, size);
    rates.push_back({size, static_cast<double>(size) / timing.seconds});
    // Less data is never slower to move, though starting its kernel may hide that.
    for (CacheRate& rate : rates)
      rate.bytes_per_second = std::max(rate.bytes_per_second, rates.back().bytes_per_second);
    if (timing.is_too_slow_to_grow) break;
  }
  return rates;
}

/// The matrices grow until a product takes long enough to fill the device.
double product_flops(const VirtualDevice& device, const ProgramOptions& options, DType dtype,
                     const Attributes& mode = {{"wide", true}}) {
  constexpr double kLongEnough = 5e-3;
  constexpr int64_t kLongestSide = 4096;
  for (int64_t side = 128;; side *= 2) {
    Tensor matrix = Tensor::allocate({dtype, {side, side}, {}});
    std::memset(matrix.data.get(), 0, matrix.type.bytes());
    // The right operand lies as a weight would.
    const auto [seconds, is_too_slow_to_grow] =
        timing_of(device, options, matrix, [&](Builder& builder, Value x) {
          return builder.op("matmul", {x, builder.transpose(x, {1, 0})}, mode);
        });
    if (seconds >= kLongEnough || is_too_slow_to_grow || side == kLongestSide)
      return static_cast<double>(2 * side * side * side) / seconds;
  }
}

void add_gpu_roofs(const VirtualDevice& device, const ProgramOptions& options, DevicePeaks& peaks) {
  peaks.flops_per_second = product_flops(device, options, DType::Float32);
  peaks.method = "Spanlight's own matrix product, which the hardware may beat";
  const Target target = open_device(device, kNative)->target();
  const auto add = [&](Precision precision, DType dtype) {
    peaks.flops_by_precision[to_string(precision)] = product_flops(device, options, dtype);
  };
  if (target.has_bfloat16_mma) add(Precision::BFloat16, DType::BFloat16);
  if (target.has_tf32_mma)
    peaks.flops_by_precision[to_string(Precision::Tf32)] =
        product_flops(device, options, DType::Float32, {{"tf32", true}});
  if (!target.has_mma) return;
  add(Precision::Float16, DType::Float16);
  add(Precision::Int8, DType::Int8);
}

/// Both are of one device.
void keep_higher(DevicePeaks& peaks, const DevicePeaks& other) {
  const auto raise = [](double& rate, double to) { rate = std::max(rate, to); };
  raise(peaks.flops_per_second, other.flops_per_second);
  raise(peaks.bytes_per_second, other.bytes_per_second);
  for (const auto& [precision, rate] : other.flops_by_precision)
    raise(peaks.flops_by_precision[precision], rate);
  for (size_t size = 0; size < std::min(peaks.cache_rates.size(), other.cache_rates.size()); ++size)
    raise(peaks.cache_rates[size].bytes_per_second, other.cache_rates[size].bytes_per_second);
  peaks.launch_ms = std::min(peaks.launch_ms, other.launch_ms);
}

}  // namespace

// Weak, so that a test can link a worker with peaks of its choice.
[[gnu::weak]] DevicePeaks measure_peaks(const std::string& device, int threads) {
  const VirtualDevice parsed = parse_device(device, all_backends());
  const ProgramOptions options{threads, open_device};
  // The host's roofs are measured before and after its memory, since a burst of other work may spoil either.
  DevicePeaks early{.launch_ms = INFINITY};
  if (parsed.is_host()) add_host_roofs(threads, early);
  DevicePeaks peaks{.device = to_string(parsed),
                    .cache_rates = cache_rates(parsed, options),
                    .launch_ms = 1000 * timing_of_adding(parsed, options, ones({1})).seconds};
  peaks.bytes_per_second = peaks.cache_rates.back().bytes_per_second;
  if (parsed.is_host()) {
    add_host_roofs(threads, peaks);
    keep_higher(peaks, early);
  } else {
    add_gpu_roofs(parsed, options, peaks);
  }
  peaks.method += cat("; the faster of summing and copying ", peaks.cache_rates.back().bytes >> 20U, " MB.");
  return peaks;
}

const DevicePeaks& Peaks::peaks_for(const RunReport& profile, const std::string& device,
                                    const ProgressSink& progress) {
  const auto measure = [&] {
    if (progress) progress("Measuring the peaks of " + device, 0, 0);
    return measure_(device, profile.threads);
  };
  const std::pair key(device, profile.threads);
  if (!measured_.contains(key)) measured_.emplace(key, measure());
  auto& [peaks, tolerated_excess] = measured_.at(key);
  if (excess_over(peaks, profile) > kLeastExcess * tolerated_excess) {
    keep_higher(peaks, measure());
    // On a machine that is still busy, the next profile may find higher ones.
    tolerated_excess = profile.is_steady() ? std::max(excess_over(peaks, profile), 1.0) : 1;
  }
  return peaks;
}

void Peaks::add_floors(RunReport& profile, const ProgressSink& progress) {
  std::set<std::string> devices{to_string(VirtualDevice::host())};
  for (const KernelProfile& kernel : profile.kernels) devices.insert(kernel.device);
  profile.peaks.clear();
  for (const std::string& device : devices) {
    try {
      profile.peaks.push_back(peaks_for(profile, device, progress));
    } catch (const Error& error) {
      profile.notes.push_back(cat("The peaks of ", device, " could not be measured. ", error.what()));
    }
  }
  set_floors(profile);
}

}  // namespace spanlight
