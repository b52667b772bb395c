#include "codegen/schedule/gpu/tuning.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "codegen/loops/printer.h"
#include "codegen/schedule/gpu/schedule.h"
#include "core/runtime/kernel_series.h"

namespace spanlight::codegen {
namespace {

/// The driver compiles each, which takes far longer than timing it.
constexpr size_t kMostCandidates = 4;
constexpr size_t kRuns = 5;
/// A candidate that the estimate ranks lower must win by more than the clock's noise.
constexpr double kLeastGain = 1.03;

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
  const std::string choice = program.candidates.contains("queries") ? "queries" : "tile";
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
  size_t fastest = 0;
  double least_time = 0;
  for (size_t number = 0; number < kernels.size(); ++number) {
    const std::vector<KernelSeries::Call> calls(kRuns, {kernels[number].get(), buffers});
    const double time = std::ranges::min(KernelSeries(queue, pool).run(calls, true));
    if (number > 0 && time * kLeastGain >= least_time) continue;
    fastest = number;
    least_time = time;
  }
  return fastest;
}

}  // namespace

bool is_tuning_wanted() {
  const char* setting = std::getenv("SPANLIGHT_GPU_TUNING");
  return setting == nullptr || std::string_view(setting) != "off";
}

void tune_kernels(std::span<KernelArtifact> artifacts, const TuningSite& site, ThreadPool& pool,
                  const CompileAll& compile) {
  for (KernelArtifact& artifact : artifacts) {
    const std::optional<Contest> contest = contest_of(artifact, site);
    if (!contest || settle_from_cache(*contest, site.cache)) continue;
    std::vector trials(contest->candidates.size(), artifact);
    for (size_t number = 0; number < trials.size(); ++number)
      trials[number].source.plan.choices[contest->choice] = contest->candidates[number];
    const size_t fastest = fastest_of(compile(trials), artifact.source.body, site.queue, pool);
    artifact.source.plan.choices[contest->choice] = contest->candidates[fastest];
    site.cache.store(contest->recipe, cat(contest->candidates[fastest]));
  }
}

}  // namespace spanlight::codegen
