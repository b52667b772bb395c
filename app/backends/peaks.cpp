#include "app/backends/peaks.h"

#include <algorithm>

#include "app/backends/backends.h"
#include "app/program/memory.h"
#include "codegen/llvm/amx_check.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/llvm/peak_loop.h"
#include "core/lower/pipeline.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

/// The first trial may pay for page faults or for a driver's compiler.
constexpr int kFewestTrials = 2;
constexpr double kTrialMilliseconds = 150;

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

/// The time of the kernels that compute one op of `operand`, without the copies to and from the device.
double seconds_of(const VirtualDevice& device, const ProgramOptions& options, const Tensor& operand,
                  const std::function<Value(Builder&, Value)>& compute) {
  Origins origins;
  NodeIds ids;
  Builder builder(ids);
  builder.stamp({.spans = {origins.add_span({kRootScope, kRootCall, "The measurement of peaks", {}})}});
  const Value result = compute(builder, builder.input("operand", operand.type));
  const Lowering lowering = lower(
      {std::make_shared<Graph>(builder.finish({result})), origins, {.device = device}, {host_target()}});
  Program program(make_artifact(lowering.stages.back().graph), origins, options);
  return shortest_seconds([&] {
    double total = 0;
    program.run({operand}, [&](const Graph&, const PlanStep& step, std::span<const Tensor>,
                               double milliseconds) { total += step.group ? milliseconds : 0; });
    return total;
  });
}

Tensor ones(const Shape& shape) {
  Tensor tensor = Tensor::allocate({DType::Float32, shape, {}});
  std::ranges::fill(tensor.elements<float>(), 1.0F);
  return tensor;
}

/// Reading alone is the faster on some machines, and reading with writing on others.
double bandwidth(const VirtualDevice& device, const ProgramOptions& options, int64_t bytes) {
  constexpr int64_t kRow = 4096;
  const Tensor large = ones({bytes / kRow / size_of(DType::Float32), kRow});
  const double reading = seconds_of(device, options, large, [](Builder& builder, Value x) {
    return builder.op("sum", {x}, {{"axes", Axes{1}}, {"keep", false}});
  });
  const double copying =
      seconds_of(device, options, large, [](Builder& builder, Value x) { return builder.op("add", {x, x}); });
  return static_cast<double>(large.type.bytes()) / std::min(reading, copying / 2);
}

/// The matrices grow until a product takes long enough to fill the device.
double product_flops(const VirtualDevice& device, const ProgramOptions& options) {
  constexpr double kLongEnough = 5e-3;
  constexpr int64_t kLongestSide = 4096;
  for (int64_t side = 256;; side *= 2) {
    const double seconds = seconds_of(device, options, ones({side, side}),
                                      [](Builder& builder, Value x) { return builder.op("matmul", {x, x}); });
    if (seconds >= kLongEnough || side == kLongestSide)
      return static_cast<double>(2 * side * side * side) / seconds;
  }
}

DevicePeaks measure_peaks(const VirtualDevice& device, const ProgramOptions& options) {
  constexpr int64_t kLargerThanCaches = int64_t{256} << 20U;
  const int64_t bytes = std::clamp(available_memory().value_or(kLargerThanCaches * 8) / 8,
                                   kLargerThanCaches / 16, kLargerThanCaches);
  DevicePeaks peaks{.device = to_string(device), .bytes_per_second = bandwidth(device, options, bytes)};
  if (device.is_host()) {
    add_host_roofs(options.threads, peaks);
  } else {
    peaks.flops_per_second = product_flops(device, options);
    peaks.method = "Spanlight's own matrix product, which the hardware may beat";
  }
  peaks.method += cat("; the faster of summing and copying ", bytes >> 20U, " MB.");
  return peaks;
}

}  // namespace

PeaksReport Peaks::answer(const PeaksRequest& request, const ProgressSink& progress) {
  PeaksReport report{ThreadPool(request.threads).size(), {}};
  for (const std::string& name : request.devices) {
    VirtualDevice device = parse_device(name, all_backends());
    device.memory_scope.clear();
    const std::pair key(to_string(device), report.threads);
    if (!measured_.contains(key)) {
      if (progress) progress("Measuring the peaks of " + key.first, 0, 0);
      measured_.emplace(key, measure_peaks(device, {report.threads, open_device}));
    }
    report.devices.push_back(measured_.at(key));
  }
  return report;
}

}  // namespace spanlight
