#include "codegen/schedule/gpu/tuning.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>

#include "codegen/loops/printer.h"
#include "codegen/schedule/gpu/schedule.h"
#include "core/runtime/kernel_series.h"

namespace spanlight::codegen {
namespace {

/// The driver compiles each, which takes far longer than timing it.
constexpr size_t kMostCandidates = 6;
/// So many kernels' candidates are compiled together, and hold their scratch memory at once.
constexpr size_t kContestsAtOnce = 8;
/// A brief kernel is timed in a row of its own kind, as the clock cannot resolve one.
constexpr double kShortestRowMs = 0.2;
constexpr double kMostInRow = 16;
constexpr int kRuns = 3;
/// A candidate that the estimate ranks lower must win by more than the clock's noise.
constexpr double kLeastGain = 1.01;

/// One kernel's choice that has to be timed.
struct Contest {
  KernelArtifact* artifact = nullptr;
  std::string choice;
  std::vector<ScheduleChoice> candidates;
  /// Its key in the cache.
  std::string recipe;
};

std::optional<Contest> contest_of(KernelArtifact& artifact, const TuningSite& site) {
  const LoopProgram program = schedule_for_gpu(artifact.source, artifact.target);
  // Of attention, the blocks come first, since they decide whether there are tiles.
  const std::string choice = program.candidates.contains("block") ? "block" : "tile";
  const auto offered = program.candidates.find(choice);
  // The trials run on made-up bytes, which as indices would be out of range.
  if (offered == program.candidates.end() || offered->second.size() < 2 || !program.checks.empty() ||
      artifact.source.plan.choices.contains(choice)) {
    return {};
  }
  std::vector<ScheduleChoice> candidates = offered->second;
  candidates.resize(std::min(candidates.size(), kMostCandidates));
  // Without its first line, which holds the kernel's name, equal kernels of other models share the entry.
  const std::string text = to_string(program);
  return Contest{&artifact, choice, candidates,
                 cat("tuning on ", site.description, text.substr(text.find('\n')))};
}

bool settle_from_cache(const Contest& contest, const KernelCache& cache) {
  const std::optional<std::string> kept = cache.find(contest.recipe);
  const auto winner = std::ranges::find_if(
      contest.candidates, [&](const ScheduleChoice& candidate) { return cat(candidate) == kept; });
  if (winner != contest.candidates.end()) contest.artifact->source.plan.choices[contest.choice] = *winner;
  return winner != contest.candidates.end();
}

/// The least time that the device takes for a row of equal calls.
double milliseconds_of(const std::vector<KernelSeries::Call>& row, DeviceQueue& queue, ThreadPool& pool) {
  KernelSeries series(queue, pool);
  // The first run loads the code, and the second records it.
  series.run(row, false);
  series.run(row, false);
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run < kRuns; ++run) least = std::min(least, queue.timed([&] { series.run(row, false); }));
  return least;
}

/// The number of the fastest of a contest's kernels.
size_t fastest_of(std::span<const std::shared_ptr<const Kernel>> kernels, const Graph& body,
                  DeviceQueue& queue, ThreadPool& pool) {
  std::vector<std::shared_ptr<std::byte>> memory;
  std::vector<std::byte*> buffers;
  const auto add_buffer = [&](const TensorType& type) {
    // As a mask of any kind, these bytes hide nothing.
    const std::vector ones(std::max<int64_t>(1, type.bytes()), std::byte{1});
    buffers.push_back(memory.emplace_back(queue.allocate(std::ssize(ones))).get());
    queue.upload(ones.data(), buffers.back(), std::ssize(ones));
  };
  for (const NodeId input : body.inputs()) add_buffer(body[input].type());
  add_buffer(body.type(body.outputs().front()));
  const double single_ms = milliseconds_of({{kernels.front().get(), buffers}}, queue, pool);
  const auto length = static_cast<size_t>(std::clamp(kShortestRowMs / single_ms, 1.0, kMostInRow));
  size_t fastest = 0;
  double least_time = 0;
  for (size_t number = 0; number < kernels.size(); ++number) {
    const double time = milliseconds_of(
        std::vector<KernelSeries::Call>(length, {kernels[number].get(), buffers}), queue, pool);
    if (number > 0 && time * kLeastGain >= least_time) continue;
    fastest = number;
    least_time = time;
  }
  return fastest;
}

void settle_by_timing(std::span<const Contest> contests, const TuningSite& site, ThreadPool& pool,
                      const CompileAll& compile) {
  std::vector<KernelArtifact> trials;
  for (const Contest& contest : contests) {
    for (const ScheduleChoice& candidate : contest.candidates)
      trials.emplace_back(*contest.artifact).source.plan.choices[contest.choice] = candidate;
  }
  const auto kernels = compile(trials);
  std::span waiting(kernels);
  for (const Contest& contest : contests) {
    const size_t fastest =
        fastest_of(waiting.first(contest.candidates.size()), contest.artifact->source.body, site.queue, pool);
    waiting = waiting.subspan(contest.candidates.size());
    contest.artifact->source.plan.choices[contest.choice] = contest.candidates[fastest];
    site.cache.store(contest.recipe, cat(contest.candidates[fastest]));
  }
}

}  // namespace

bool is_tuning_wanted() {
  const char* setting = std::getenv("SPANLIGHT_GPU_TUNING");
  return setting == nullptr || std::string_view(setting) != "off";
}

void tune_kernels(std::span<KernelArtifact> artifacts, const TuningSite& site, ThreadPool& pool,
                  const CompileAll& compile) {
  std::vector<Contest> open;
  for (KernelArtifact& artifact : artifacts) {
    std::optional<Contest> contest = contest_of(artifact, site);
    if (contest && !settle_from_cache(*contest, site.cache)) open.push_back(*std::move(contest));
  }
  for (size_t first = 0; first < open.size(); first += kContestsAtOnce)
    settle_by_timing(std::span(open).subspan(first, std::min(kContestsAtOnce, open.size() - first)), site,
                     pool, compile);
}

}  // namespace spanlight::codegen
