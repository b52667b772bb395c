#include "app/engine/verify.h"

#include <algorithm>

#include "app/engine/comparison.h"
#include "app/engine/rounding.h"
#include "app/engine/steps.h"
#include "app/engine/tensor_values.h"
#include "core/ir/builder.h"

namespace spanlight {
namespace {

/// More elements than this do not lie on a step by chance.
constexpr double kMostTies = 1e-3;

/// The spans of some nodes, starting with the home of the one that does the most work.
std::vector<SpanId> spans_of(const Graph& graph, const std::vector<NodeId>& nodes) {
  const std::vector<Share> shares = share_by_work(graph, nodes);
  std::vector<SpanId> spans;
  if (!shares.empty()) spans.push_back(std::ranges::max(shares, {}, &Share::fraction).span);
  for (const NodeId id : nodes) merge_spans(spans, graph[id].spans);
  return spans;
}

class Verifier {
 public:
  Verifier(Runnable& runnable, const ModelInfo& info, const ReferenceProvider& start_reference)
      : runnable_(runnable), info_(info), heritages_(trace_heritage(runnable.graph())) {
    std::unordered_set<std::string> wanted;
    for_each_step(runnable.graph(), [&](const Graph& graph, const PlanStep& step) { prepare(graph, step); });
    for (const auto& [id, check] : checks_) {
      if (!check.counterpart || heritages_.at(id).random) continue;
      wanted.insert(check.counterpart->equals);
      ++expected_[check.counterpart->equals].readers;
    }
    reference_ = start_reference(std::move(wanted));
  }

  VerifyReport run(const std::vector<Tensor>& inputs, const ProgressSink& progress) {
    const Graph& graph = runnable_.graph();
    for (size_t index = 0; index < inputs.size(); ++index)
      noises_[graph.inputs()[index]].size =
          is_float(inputs[index].type.dtype) ? typical_size(inputs[index]) : 0;
    const std::vector<Tensor> outputs = runnable_.program().run(
        inputs, [&](const Graph& owner, const PlanStep& step, std::span<const Tensor> results, double) {
          if (!step.group || step.node->results.empty()) return;
          observe(owner, step, runnable_.on_host(step, results[0]));
          if (progress) progress("Comparing with LibTorch", std::ssize(report_.kernels), std::ssize(checks_));
        });
    compare_outputs(outputs);
    conclude();
    return std::move(report_);
  }

 private:
  struct Check {
    /// The kernel's result or a view of it, whichever first equals a source value.
    const Result* counterpart = nullptr;
    bool is_in_region = false;
    /// In the report, once the kernel has run.
    std::optional<size_t> position;
  };

  struct Expected {
    /// The kernels that have yet to be compared with it. Those in a region never leave.
    int readers = 0;
    std::optional<Reference::Values> values;
    size_t next_turn = 0;
  };

  void prepare(const Graph& graph, const PlanStep& step) {
    const Node& node = *step.node;
    if (node.results.empty()) return;
    const Result* named = node.results[0].equals.empty() ? nullptr : node.results.data();
    if (step.group) checks_[node.id] = {named, &graph != &runnable_.graph(), {}};
    if (step.kind != PlanStep::Kind::View && step.kind != PlanStep::Kind::Copy) return;
    if (node.inputs[0].index != 0) return;
    const NodeId holder = holders_[node.id] = holder_of(node.inputs[0].node);
    const auto check = checks_.find(holder);
    if (check != checks_.end() && !check->second.counterpart && node.type().is_static())
      check->second.counterpart = named;
  }

  NodeId holder_of(NodeId id) const { return holders_.contains(id) ? holders_.at(id) : id; }

  Noise noise_of(std::span<const Value> values) const {
    Noise most;
    for (const Value value : values) {
      const auto found = noises_.find(holder_of(value.node));
      if (found == noises_.end()) continue;
      most = {std::max(most.size, found->second.size), std::max(most.error, found->second.error),
              most.has_ties || found->second.has_ties};
    }
    return most;
  }

  /// The cause is a random op, or without one that LibTorch has stopped.
  Comparison not_comparable(const Tensor& ours, const Node* random) const {
    Comparison result{
        .type = ours.type, .verdict = Verdict::NotComparable, .nans = count_nans(ours), .detail = obstacle_};
    if (random) {
      result.detail = random->label() == kWholeModelTarget ? "LibTorch itself runs the whole model."
                                                           : cat("It depends on the random numbers of ",
                                                                 info_.origins.name(random->home()), '.');
    }
    return result;
  }

  /// Where LibTorch fails, what was compared before still stands.
  void ask_libtorch(const std::function<void()>& question) {
    try {
      if (obstacle_.empty()) question();
    } catch (const Error& error) {
      obstacle_ = error.what();
    }
  }

  /// A source op in a loop has a value for each turn, and passes may have dropped or merged some turns. So
  /// the search goes on from the last one that matched.
  static std::optional<Difference> nearest_turn(const Tensor& ours, Expected& expected,
                                                const Allowance& allowance) {
    const std::vector<Tensor>& turns = expected.values->turns;
    if (!expected.values->is_complete && expected.next_turn >= turns.size()) return std::nullopt;
    std::optional<Difference> nearest;
    for (size_t tried = 0; tried < turns.size(); ++tried) {
      const size_t turn = (expected.next_turn + tried) % turns.size();
      Difference difference = compare(ours, turns[turn], allowance);
      if (difference.comparison.verdict == Verdict::Matches) {
        expected.next_turn = turn + 1;
        return difference;
      }
      if (!nearest) nearest = std::move(difference);
    }
    ++expected.next_turn;
    return expected.values->is_complete ? nearest : std::nullopt;
  }

  /// Rounding may tip the few elements that lie on a step, and all that is computed from those differs too.
  static void excuse_ties(Difference& difference, const Node* step_function, const Noise& operands) {
    Comparison& result = difference.comparison;
    if (result.verdict != Verdict::Diverges || result.nans != result.reference_nans) return;
    const bool is_tipped = step_function && static_cast<double>(result.mismatches) <=
                                                kMostTies * static_cast<double>(result.type.elements());
    if (!is_tipped && !operands.has_ties) return;
    result.verdict = Verdict::NotComparable;
    result.detail = cat(is_tipped ? cat("Rounding tips ", step_function->label(), " at a few ties. ")
                                  : "It depends on ties that rounding tipped. ",
                        result.detail);
    difference.noise.has_ties = true;
  }

  Comparison judge(const Graph& graph, const PlanStep& step, const Check& check, Tensor result) {
    const Heritage& heritage = heritages_.at(step.node->id);
    if (heritage.random) return not_comparable(row_major(result), heritage.random);
    Allowance allowance{heritage.tolerance, noise_of(step.operands)};
    if (!may_cancel(graph, *step.group)) allowance.operands.size = 0;
    if (check.counterpart && check.counterpart != step.node->results.data())
      result.type = check.counterpart->type;
    const Tensor ours = row_major(result);
    if (check.counterpart) {
      Expected& expected = expected_.at(check.counterpart->equals);
      if (!expected.values)
        ask_libtorch([&] { expected.values = reference_->take(check.counterpart->equals); });
      if (!expected.values) return not_comparable(ours, nullptr);
      std::optional<Difference> difference = nearest_turn(ours, expected, allowance);
      if (!check.is_in_region && --expected.readers == 0) expected.values->turns.clear();
      if (difference) {
        excuse_ties(*difference, find_step_function(graph, *step.group), allowance.operands);
        noises_[step.node->id] = difference->noise;
        return std::move(difference->comparison);
      }
    }
    noises_[step.node->id] = {is_float(ours.type.dtype) ? typical_size(ours) : 0, allowance.operands.error,
                              allowance.operands.has_ties};
    return {.type = ours.type,
            .nans = count_nans(ours),
            .detail = "PyTorch has no such value. A later kernel that reads it is compared."};
  }

  void observe(const Graph& graph, const PlanStep& step, Tensor result) {
    Check& check = checks_.at(step.node->id);
    // A kernel in a loop is reported by its first turn that diverges, or else by its worst.
    const Comparison* earlier = check.position ? &report_.kernels[*check.position] : nullptr;
    if (earlier && earlier->verdict != Verdict::Matches) return;
    Comparison comparison = judge(graph, step, check, std::move(result));
    if (earlier && comparison.verdict != Verdict::Diverges && comparison.error <= earlier->error) return;
    identify(comparison, step.group->name, graph, step.group->nodes);
    if (!check.position) {
      check.position = report_.kernels.size();
      report_.kernels.emplace_back();
    }
    if (!report_.first_divergence && comparison.verdict == Verdict::Diverges)
      report_.first_divergence = check.position;
    if (!report_.first_nan && comparison.nans > 0 && comparison.verdict != Verdict::NoCounterpart)
      report_.first_nan = check.position;
    report_.kernels[*check.position] = std::move(comparison);
  }

  static void identify(Comparison& comparison, const std::string& name, const Graph& graph,
                       const std::vector<NodeId>& nodes) {
    const Node& last = graph[nodes.back()];
    comparison.name = name;
    comparison.nodes = nodes;
    comparison.spans = nodes.size() > 1 ? spans_of(graph, nodes) : last.spans;
    comparison.device = to_string(last.device);
    comparison.backend = last.backend;
  }

  void compare_outputs(const std::vector<Tensor>& outputs) {
    const Graph& graph = runnable_.graph();
    std::optional<std::vector<Tensor>> expected;
    for (size_t index = 0; index < outputs.size(); ++index) {
      const NodeId producer = graph.outputs()[index].node;
      const Heritage& heritage = heritages_.at(producer);
      if (!heritage.random && !expected) {
        ask_libtorch([&] { expected = reference_->outputs(); });
        require(!expected || expected->size() == outputs.size(), "LibTorch does not give the ",
                outputs.size(), " outputs that Spanlight does.");
      }
      const Tensor ours = row_major(outputs[index]);
      const Noise noise = noise_of({&graph.outputs()[index], 1});
      Difference difference = heritage.random || !expected
                                  ? Difference{not_comparable(ours, heritage.random), {}}
                                  : compare(ours, (*expected)[index], {heritage.tolerance, noise});
      excuse_ties(difference, nullptr, noise);
      Comparison& comparison = report_.outputs.emplace_back(std::move(difference.comparison));
      identify(comparison, index < info_.outputs.size() ? info_.outputs[index].name : cat("output ", index),
               graph, {producer});
    }
  }

  std::string place_of(const Comparison& kernel) const {
    return cat(info_.origins.name(kernel.spans.front()), " (kernel ", kernel.name, " on ", kernel.device,
               ')');
  }

  std::string finding() const {
    if (report_.first_divergence) {
      const Comparison& first = report_.kernels[*report_.first_divergence];
      return cat(
          "The first layer that ",
          first.nans > first.reference_nans ? "makes a NaN that LibTorch does not" : "diverges from LibTorch",
          " is ", place_of(first), ". ", first.detail);
    }
    const auto diverging = std::ranges::find(report_.outputs, Verdict::Diverges, &Comparison::verdict);
    if (diverging != report_.outputs.end())
      return cat("The output '", diverging->name, "' diverges from LibTorch. ", diverging->detail);
    if (!obstacle_.empty()) return "The comparison is incomplete. " + obstacle_;
    const auto matching = [](const std::vector<Comparison>& all, const char* noun) {
      return cat(std::ranges::count(all, Verdict::Matches, &Comparison::verdict), " of ", all.size(), ' ',
                 noun, all.size() == 1 ? "" : "s");
    };
    const auto is_match = [](const Comparison& one) { return one.verdict == Verdict::Matches; };
    if (std::ranges::none_of(report_.kernels, is_match) && std::ranges::none_of(report_.outputs, is_match))
      return cat("Nothing can be compared. ",
                 report_.outputs.empty() ? "The model gives no tensor." : report_.outputs[0].detail);
    return cat("Nothing diverges from LibTorch. Compared: ", matching(report_.kernels, "kernel"), " and ",
               matching(report_.outputs, "output"), '.');
  }

  void conclude() {
    const auto diverges = [](const Comparison& one) { return one.verdict == Verdict::Diverges; };
    report_.passed =
        obstacle_.empty() && !report_.first_divergence && std::ranges::none_of(report_.outputs, diverges);
    report_.summary = finding();
    const auto is_tipped = [](const Comparison& one) {
      return one.verdict == Verdict::NotComparable && one.mismatches > 0;
    };
    if (const auto tipped = std::ranges::find_if(report_.kernels, is_tipped); tipped != report_.kernels.end())
      report_.summary += cat(" Rounding tips a few ties in ", place_of(*tipped),
                             ", so what differs after it is not judged.");
    if (!report_.first_nan) return;
    const Comparison& first = report_.kernels[*report_.first_nan];
    if (report_.first_nan == report_.first_divergence && first.nans > first.reference_nans) return;
    report_.summary += cat(" The first NaN appears in ", place_of(first),
                           first.reference_nans > 0 ? ", where LibTorch makes one too." : ".");
  }

  Runnable& runnable_;
  const ModelInfo& info_;
  Heritages heritages_;
  /// By the last node of each kernel.
  std::unordered_map<NodeId, Check> checks_;
  /// For each view and copy, the node whose elements it has.
  std::unordered_map<NodeId, NodeId> holders_;
  std::unordered_map<NodeId, Noise> noises_;
  std::unordered_map<std::string, Expected> expected_;
  std::unique_ptr<Reference> reference_;
  /// Why LibTorch has stopped; empty while it has not.
  std::string obstacle_;
  VerifyReport report_;
};

}  // namespace

VerifyReport verify_run(Runnable& runnable, const std::vector<Tensor>& inputs, const ModelInfo& info,
                        const ReferenceProvider& start_reference, const ProgressSink& progress) {
  return Verifier(runnable, info, start_reference).run(inputs, progress);
}

}  // namespace spanlight
