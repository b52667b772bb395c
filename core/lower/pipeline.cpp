#include "core/lower/pipeline.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/passes/verifier.h"
#include "core/support/error.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

struct Step {
  std::string_view name;
  Pass* pass;
  /// The lowest optimization level that runs it. One with level 0 cannot be turned off.
  int level;
  std::string_view description;
  /// Null for a pass that every model needs.
  bool (*is_needed)(const CompileOptions&) = nullptr;
};

bool asks_for(const CompileOptions& options, Backend backend) {
  return std::any_of(options.offloads.begin(), options.offloads.end(),
                     [&](const OffloadRule& rule) { return rule.backend == backend; });
}

bool asks_for_libtorch(const CompileOptions& options) { return asks_for(options, Backend::LibTorch); }

bool asks_for_patterns(const CompileOptions& options) {
  return std::any_of(options.pattern_tables.begin(), options.pattern_tables.end(),
                     [&](const PatternTable* table) { return asks_for(options, table->backend); });
}

constexpr auto kSteps = std::to_array<Step>({
    {"place", place, 0, "Gives each op the device of its layer's last matching rule."},
    {"call_libtorch", call_libtorch, 0, "Hands each PyTorch op that a libtorch rule covers back to LibTorch.",
     asks_for_libtorch},
    {"dead_code", dead_code, 1, "Drops what no output depends on."},
    {"simplify", simplify, 1, "Drops identities, merges chains of views, and picks cheaper ops."},
    {"recognise", recognise, 2, "Finds attention, norms and activations in their decomposed forms."},
    {"fold_batch_norm", fold_batch_norm, 2,
     "Moves each batch norm into the weights of the convolution before it."},
    {"deduplicate", deduplicate, 1, "Merges ops that compute the same value."},
    {"decompose", decompose, 0, "Expands composite ops into simpler ones."},
    {"fold_constants", fold_constants, 1,
     "Makes constants of what depends on no input, to be computed once."},
    {"match_patterns", match_patterns, 0, "Hands runs of ops to the backends whose patterns they match.",
     asks_for_patterns},
    {"use_winograd", use_winograd, 2, "Has 3×3 convolutions on the CPU multiply less, by Winograd's method."},
    {"insert_copies", insert_copies, 0, "Copies the values that cross between devices."},
    {"choose_layouts", choose_layouts, 0, "Decides how each value lies in memory, and packs the weights."},
    {"fuse", fuse, 1, "Groups ops into kernels."},
    {"chain_kernels", chain_kernels, 1,
     "Joins the kernels of attention, and those around a depthwise convolution."},
});

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

PassRecord::State state_of(const Step& step, const CompileOptions& options) {
  using enum PassRecord::State;
  if (lists(options.disabled_passes, step.name)) return Disabled;
  if (step.level > options.optimization) return AboveLevel;
  return step.is_needed && !step.is_needed(options) ? NotNeeded : Ran;
}

void check_disabled(const std::vector<std::string>& disabled) {
  std::vector<std::string> optional;
  for (const Step& step : kSteps) {
    if (step.level > 0) optional.emplace_back(step.name);
  }
  for (const std::string& name : disabled) {
    require(lists(optional, name), "'", name, "' is not a pass that can be turned off. Those are ",
            join(optional, ", "), ".");
  }
}

/// The removals of spans that really are in no node, one for each. An identity is the more exact cause.
std::vector<Removal> lasting(std::vector<Removal> removals, const Graph& graph, const Origins& origins) {
  std::vector<bool> settled(origins.spans().size());
  for (const Node* node : graph.all_nodes()) {
    for (const SpanId span : node->spans) settled[span.value] = true;
  }
  std::stable_partition(removals.begin(), removals.end(),
                        [](const Removal& removal) { return removal.cause == Removal::Cause::Identity; });
  std::vector<Removal> result;
  for (const Removal& removal : removals) {
    if (!settled[removal.span.value]) result.push_back(removal);
    settled[removal.span.value] = true;
  }
  return result;
}

Stage run_pass(std::string_view name, Pass* pass, const std::shared_ptr<const Graph>& earlier,
               PassContext& context) {
  const Graph& before = *earlier;
  const Stopwatch stopwatch;
  context.removals.clear();
  try {
    const auto after = std::make_shared<const Graph>(pass(before, context));
    const double milliseconds = stopwatch.milliseconds();
    // A stage that changes nothing shares the graph before it, which has been verified.
    const bool is_same = after->nodes() == before.nodes() && after->outputs() == before.outputs() &&
                         after->groups().empty() && before.groups().empty();
    if (is_same) return {std::string(name), earlier, {}, milliseconds, std::exchange(context.fates, {})};
    verify(*after, context.origins);
    verify_spans_survive(before, *after, context.removals, context.origins);
    return {std::string(name), after, lasting(context.removals, *after, context.origins), milliseconds,
            std::exchange(context.fates, {})};
  } catch (const Error& error) {
    fail("The pass ", name, " failed. ", error.what());
  }
}

}  // namespace

std::vector<PassRecord> list_passes(const CompileOptions& options) {
  std::vector<PassRecord> passes;
  for (const Step& step : kSteps) {
    passes.push_back({std::string(step.name), std::string(step.description), step.level, step.level > 0,
                      state_of(step, options)});
  }
  return passes;
}

Lowering lower(std::shared_ptr<const Graph> imported, const Origins& origins, const CompileOptions& options) {
  check_disabled(options.disabled_passes);
  verify(*imported, origins);
  PassContext context{origins, options, NodeIds(*imported)};
  std::vector<Stage> stages;
  std::shared_ptr<const Graph> graph = std::move(imported);
  for (const Step& step : kSteps) {
    if (state_of(step, options) != PassRecord::State::Ran) continue;
    graph = stages.emplace_back(run_pass(step.name, step.pass, graph, context)).graph;
  }
  const bool is_fused = std::ranges::find(stages, "fuse", &Stage::name) != stages.end();
  stages.push_back(is_fused ? Stage{.name = kFinalStage, .graph = graph}
                            : run_pass(kFinalStage, keep_apart, graph, context));
  verify_placement(*stages.back().graph);
  return {std::move(stages), std::move(context.problems)};
}

}  // namespace spanlight
