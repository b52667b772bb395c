#include "core/lower/pipeline.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/lower/stage_checker.h"
#include "core/passes/verifier.h"
#include "core/support/error.h"
#include "core/support/stopwatch.h"

namespace spanlight {

// Each is defined in the file of its name.
Pass place, call_libtorch, dead_code, simplify, recognise, fold_batch_norm, deduplicate, decompose,
    use_integers, fold_constants, index_slices, scale_filters, insert_copies;
LoweringPass set_precision, match_patterns, join_projections, use_winograd, pair_terms, chain_kernels,
    write_in_place;

namespace {

struct Step {
  std::string_view name;
  std::function<LoweringPass> pass;
  /// The lowest optimization level that runs it. One with level 0 cannot be turned off.
  int level;
  std::string_view description;
  /// Null for a pass that every model needs.
  bool (*is_needed)(const ModelOptions&, const Machine&) = nullptr;
};

bool asks_for(const ModelOptions& options, Backend backend) {
  return std::ranges::count(options.offloads, backend, &OffloadRule::backend) > 0;
}

bool asks_for_libtorch(const ModelOptions& options, const Machine& /*machine*/) {
  return asks_for(options, kLibTorch);
}

bool asks_for_patterns(const ModelOptions& options, const Machine& machine) {
  return std::ranges::any_of(machine.pattern_tables,
                             [&](const PatternTable* table) { return asks_for(options, table->backend); });
}

bool asks_for_precision(const ModelOptions& options, const Machine& /*machine*/) {
  return !options.precisions.empty();
}

const std::vector<Step>& steps() {
  static const std::vector<Step> all{
      // First, since no rewrite may join ops that the user's rules put on different devices.
      {"place", place, 0, "Gives each op the device of its layer's last matching rule."},
      // Before any rewrite, while the nodes of each PyTorch op can still be told apart.
      {"call_libtorch", call_libtorch, 0,
       "Hands each PyTorch op that a libtorch rule covers back to LibTorch.", asks_for_libtorch},
      // A dead reader would keep a value from counting as private, and so stop the matches below.
      {"dead_code", dead_code, 1, "Drops what no output depends on."},
      // Leaves one spelling of each thing, so that `recognise` needs few patterns.
      {"simplify", simplify, 1, "Drops identities, merges chains of views, and picks cheaper ops."},
      {"recognise", recognise, 2, "Finds attention, norms and activations in their decomposed forms."},
      // Before `decompose`, which would turn the norm into arithmetic.
      {"fold_batch_norm", fold_batch_norm, 2,
       "Moves each batch norm into the weights of the convolution before it."},
      // After the matches: a merged node has several readers, and so could be part of none.
      {"deduplicate", deduplicate, 1, "Merges ops that compute the same value."},
      // Nothing below knows the composite ops.
      {"decompose", decompose, 0, "Expands composite ops into simpler ones."},
      // Before `set_precision`, which leaves alone what the file has quantized.
      {"use_integers", use_integers, 1,
       "Multiplies the codes of what the file has quantized, not their floats."},
      // It sees the products of attention by now, and weights with their batch norms in them.
      {"set_precision", set_precision, 0,
       "Gives each product the precision of its layer's last matching rule.", asks_for_precision},
      // After all the passes that do arithmetic on weights, and before those that ask what is a constant.
      {"fold_constants", fold_constants, 1,
       "Makes constants of what depends on no input, to be computed once."},
      // By now no slice is of a weight.
      {"index_slices", index_slices, 1,
       "Makes scatters of small writes, and gathers of slices that differ only in place."},
      // A library takes plain convolutions, so it chooses before `use_winograd`.
      {"match_patterns", match_patterns, 0, "Hands runs of ops to the backends whose patterns they match.",
       asks_for_patterns},
      // Only what stays native and in float32 can take filters that change from run to run.
      {"scale_filters", scale_filters, 2,
       "Moves a gate by channel from an image to the smaller filters that read it."},
      // Once it is known which products stay native, and in which precision.
      {"join_projections", join_projections, 2,
       "Puts side by side the results of products that read the same few rows."},
      // Its new constants still need a device and a layout.
      {"use_winograd", use_winograd, 2,
       "Has 3×3 convolutions on the CPU multiply less, by Winograd's method."},
      // So do these.
      {"pair_terms", pair_terms, 2,
       "Has large float32 products add in place of some multiplications, on a CPU that does both at once."},
      // Once no node comes or goes any more, so that only what is really read is copied.
      {"insert_copies", insert_copies, 0, "Copies the values that cross between devices."},
      // The device that reads a value decides its layout, and so each must have its own copy by now.
      {"choose_layouts", choose_layouts, 0, "Decides how each value lies in memory, and packs the weights."},
      // Only the layouts tell which reshapes are free, and which need a kernel.
      {"fuse", fuse, 1, "Groups ops into kernels."},
      {"chain_kernels", chain_kernels, 1,
       "Joins the kernels of attention, of sibling projections, and around a depthwise convolution."},
      // Last, since only the order of the kernels tells which reads a value last.
      {"write_in_place", write_in_place, 1,
       "Lets a scatter write into an operand that nothing reads afterwards."},
  };
  return all;
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

PassRecord::State state_of(const Step& step, const ModelOptions& options, const Machine& machine) {
  using enum PassRecord::State;
  if (lists(options.disabled_passes, step.name)) return Disabled;
  if (step.level > options.optimization) return AboveLevel;
  return step.is_needed && !step.is_needed(options, machine) ? NotNeeded : Ran;
}

void check_disabled(const std::vector<std::string>& disabled) {
  std::vector<std::string> optional;
  for (const Step& step : steps()) {
    if (step.level > 0) optional.emplace_back(step.name);
  }
  for (const std::string& name : disabled) {
    require(lists(optional, name), "'", name, "' is not a pass that can be turned off. Those are ",
            join(optional, ", "), ".");
  }
}

/// The removals of spans that really are in no node, one for each. An identity is the more exact cause.
std::vector<Removal> lasting(std::vector<Removal> removals, const Graph& graph, const Origins& origins) {
  if (removals.empty()) return removals;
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

Graph apply_pass(std::string_view name, const std::function<LoweringPass>& pass, const Graph& graph,
                 LoweringContext& context, StageChecker& checker) {
  try {
    return pass(graph, context);
  } catch (const Error& error) {
    // The fault may be that of the pass before.
    checker.finish();
    fail("The pass ", name, " failed. ", error.what());
  }
}

Stage run_step(std::string_view name, const std::function<LoweringPass>& pass,
               std::shared_ptr<const Graph> before, LoweringContext& context, StageChecker& checker) {
  const Stopwatch stopwatch;
  context.removals.clear();
  const auto after = std::make_shared<const Graph>(apply_pass(name, pass, *before, context, checker));
  const double milliseconds = stopwatch.milliseconds();
  // A stage that changes nothing shares the graph before it, which has been verified.
  const bool is_same = after->nodes() == before->nodes() && after->outputs() == before->outputs() &&
                       after->groups().empty() && before->groups().empty();
  Stage stage{std::string(name), is_same ? before : after,         {},
              milliseconds,      std::exchange(context.fates, {}), std::ssize(after->all_nodes())};
  if (is_same) return stage;
  checker.check(name, std::move(before), after, context.removals);
  stage.removals = lasting(context.removals, *after, context.origins);
  return stage;
}

LoweringContext context_of(const LoweringJob& job) {
  return {{job.origins, job.options, NodeIds(*job.graph), job.source_calls}, job.machine, job.calibrate};
}

}  // namespace

std::vector<PassRecord> list_passes(const ModelOptions& options, const Machine& machine) {
  std::vector<PassRecord> passes;
  for (const Step& step : steps()) {
    passes.push_back({std::string(step.name), std::string(step.description), step.level, step.level > 0,
                      state_of(step, options, machine)});
  }
  return passes;
}

Lowering lower(const LoweringJob& job) {
  check_disabled(job.options.disabled_passes);
  StageChecker checker(job.origins);
  checker.check_first(job.graph);
  LoweringContext context = context_of(job);
  const bool keeps_graphs = job.graph->nodes().size() <= job.most_nodes_kept;
  std::vector<Stage> stages;
  std::shared_ptr<const Graph> graph = job.graph;
  for (const Step& step : steps()) {
    if (state_of(step, job.options, job.machine) != PassRecord::State::Ran) continue;
    Stage& stage = stages.emplace_back(run_step(step.name, step.pass, std::move(graph), context, checker));
    graph = keeps_graphs ? stage.graph : std::exchange(stage.graph, nullptr);
  }
  const bool is_fused = std::ranges::find(stages, "fuse", &Stage::name) != stages.end();
  stages.push_back(is_fused ? Stage{.name = kFinalStage, .graph = graph, .nodes = stages.back().nodes}
                            : run_step(kFinalStage, keep_apart, graph, context, checker));
  verify_placement(*stages.back().graph);
  checker.finish();
  return {std::move(stages), std::move(context.problems)};
}

Stage run_pass(std::string_view name, const LoweringJob& job) {
  const auto step = std::ranges::find(steps(), name, &Step::name);
  require(step != steps().end(), "There is no pass '", name, "'.");
  StageChecker checker(job.origins);
  checker.check_first(job.graph);
  LoweringContext context = context_of(job);
  Stage stage = run_step(name, step->pass, job.graph, context, checker);
  checker.finish();
  return stage;
}

}  // namespace spanlight
