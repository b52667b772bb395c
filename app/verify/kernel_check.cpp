// The compiled model runs as it always does, and each result of a kernel waits for LibTorch to reach the
// source value that it stands for. The two are compared, and then LibTorch's is overwritten with ours:
//
//     ours       x --kernel 1--> a --kernel 2--> b
//                                |               |    compared, and then copied down
//     LibTorch   x --op----op--> a' -----op----> b'
//
// So LibTorch computes b' from our a, and no error, tipped tie or random number is carried from one kernel to
// the next. LibTorch follows as closely as the source's order allows, so that few results wait at a time.
//
// A kernel that a precision rule has changed is not meant to give PyTorch's value, and so is judged against
// its own body instead. Its result is still copied down, and the comparison says what the precision costs.
#include "app/verify/kernel_check.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "app/tensors/codes.h"
#include "app/tensors/tensor_values.h"
#include "app/verify/body_check.h"
#include "app/verify/counterparts.h"
#include "app/verify/kernel_result.h"
#include "app/verify/lineage.h"
#include "app/verify/non_finite.h"
#include "app/verify/summary.h"
#include "core/ops/builder.h"
#include "core/runtime/foreign.h"

namespace spanlight {
namespace {

constexpr int64_t kMostSteppedBytes = int64_t{1} << 30U;
/// Attention's two, after a projection that shares its kernel and so has no result of its own.
constexpr int64_t kMostProductsOfAKernel = 3;
/// LibTorch starts on a loop once ours has ended, and only this much of its results can wait.
constexpr int64_t kMostLoopBytes = int64_t{512} << 20U;
constexpr size_t kMostWaitingTurns = 4096;
/// How many waiting results of a loop are tried against one turn of LibTorch's.
constexpr size_t kMostCandidates = 4;
/// A result in another precision that lies further than this from a turn of LibTorch's is that of another
/// turn.
constexpr double kFurthestOfATurn = 0.5;

/// The kernel that comes first by some measure, though verdicts arrive in LibTorch's order.
struct Earliest {
  std::optional<size_t> kernel;
  int64_t sequence = 0;

  void offer(size_t other_kernel, int64_t other_sequence) {
    if (!kernel || other_sequence < sequence) *this = {other_kernel, other_sequence};
  }
};

class KernelCheck {
 public:
  KernelCheck(const VerifyJob& job, bool in_float64_too)
      : job_(job),
        graph_(job.program.graph()),
        counterparts_(graph_),
        lineages_(
            trace_lineages(graph_, [this](Value value) { return counterparts_.has_counterpart(value); })),
        masks_([this](const Node& node) { return source_value(node); }),
        activity_(in_float64_too ? "Comparing with LibTorch in float64" : "Comparing with LibTorch") {
    const auto whole_model = std::ranges::find(graph_.nodes(), kWholeModelTarget, &Node::label);
    if (whole_model != graph_.nodes().end()) {
      absence_ = "LibTorch itself runs the whole model.";
      return;
    }
    if (std::ranges::any_of(lineages_, [](const auto& entry) { return entry.second.has_other_precision; }))
      bodies_.emplace(job, lineages_);
    ReferenceOptions options{
        .in_float64_too = in_float64_too,
        .watcher = [this](const WatchedValue& watched) { return take(watched); },
        .is_handed_rounded_values = bodies_.has_value(),
        .on_overflow = [this](SpanId span, int64_t count) { overflow_ = {span, count}; }};
    for (const auto& [name, position] : counterparts_.last_positions()) options.watched.insert(name);
    reference_ = job.start_reference(std::move(options));
  }

  KernelFindings run() && {
    for (size_t index = 0; index < job_.inputs.size(); ++index)
      sizes_[{graph_.inputs()[index]}] = typical_size(job_.inputs[index]);
    const std::vector<Tensor> outputs = job_.program.run(
        job_.inputs,
        [this](const Graph& owner, const PlanStep& step, std::span<const Tensor> results, double) {
          if (step.group) observe(owner, step, results);
        });
    for (const Tensor& output : outputs) findings_.outputs.push_back({row_major(output)});
    std::vector<ReferenceValue> expected;
    ask_libtorch([&] { expected = reference_->outputs(); });
    require(!reference_ || expected.size() == outputs.size(), "LibTorch does not give the ", outputs.size(),
            " outputs that Spanlight does.");
    findings_.is_complete = reference_ != nullptr;
    settle_leftovers();
    place_overflow();
    for (size_t index = 0; index < outputs.size(); ++index)
      judge_output(index, reference_ ? &expected[index] : nullptr);
    findings_.report.first_divergence = first_divergence_.kernel;
    findings_.report.first_nan = first_nan_.kernel;
    findings_.report.first_infinity = first_infinity_.kernel;
    return std::move(findings_);
  }

 private:
  std::optional<Tensor> source_value(const Node& node) const {
    if (node.is("constant")) return row_major(job_.constant_value(node));
    const auto input = std::ranges::find(graph_.inputs(), node.id);
    if (input == graph_.inputs().end()) return std::nullopt;
    return job_.inputs.at(input - graph_.inputs().begin());
  }

  /// Where LibTorch fails, what was compared before still stands.
  void ask_libtorch(const std::function<void()>& question) {
    try {
      if (reference_) question();
    } catch (const Error& error) {
      absence_ = findings_.reference_failure = error.what();
      reference_.reset();
    }
  }

  void observe(const Graph& owner, const PlanStep& step, std::span<const Tensor> results) {
    std::vector<Comparison>& kernels = findings_.report.kernels;
    const auto [place, is_first_turn] = positions_.emplace(step.node->id, kernels.size());
    if (is_first_turn) kernels.push_back(identity_of(step.group->name, owner, step.group->nodes));
    for (uint32_t index = 0; index < results.size(); ++index) {
      KernelResult result = capture(owner, step, index, results[index]);
      result.kernel = place->second;
      const Result* counterpart = counterparts_.of(step.node->value(index));
      if (bodies_) judge_by_body(owner, step, results[index], result);
      if (result.own && !(reference_ && counterpart)) {
        record(result, *result.own);
      } else if (reference_ && !counterpart) {
        record(result, unjudged(result, Verdict::NoCounterpart,
                                "PyTorch has no such value. A later kernel that reads it is compared."));
      } else if (!reference_) {
        record(result, unjudged(result, Verdict::NotComparable, absence_));
      } else if (is_first_turn || has_room_for_turn(counterpart->equals, result)) {
        if (lineages_.at(step.node->id).has_step && !result.own)
          keep_stepped(counterpart->equals, result, is_first_turn);
        waiting_[counterpart->equals].push_back(std::move(result));
      } else {
        record(result, unjudged(result, Verdict::NotComparable, "Only its first turns are compared."));
      }
    }
    if (bodies_) bodies_->pass(lasting_copies(step, results));
    if (&owner == &graph_) let_libtorch_follow(graph_.position(step.node->id));
    if (job_.progress) job_.progress(activity_, std::ssize(kernels), counterparts_.kernel_count());
  }

  std::vector<Tensor> lasting_copies(const PlanStep& step, std::span<const Tensor> results) const {
    if (step.kind == PlanStep::Kind::Foreign) return {results.begin(), results.end()};
    return {job_.program.on_host(step, results[0]).clone()};
  }

  /// A kernel that only lays out a value in another precision has that too.
  bool has_other_precision(const PlanStep& step) const {
    const bool only_lays_out = step.group->nodes.size() == 1 && step.node->is("relayout");
    return lineages_.at(step.node->id).has_other_precision ||
           (only_lays_out && in_other_precision_.contains(counterparts_.holder_of(step.node->inputs[0])));
  }

  /// That is also the only verdict for a kernel without a counterpart, since the next may not be compared
  /// with PyTorch's value either.
  void judge_by_body(const Graph& owner, const PlanStep& step, const Tensor& on_device,
                     KernelResult& result) {
    const Value value = step.node->value(result.index);
    const bool is_changed = has_other_precision(step);
    const bool is_native = step.kind == PlanStep::Kind::Kernel;
    if (!is_changed && (counterparts_.of(value) || !is_native)) return;
    if (is_changed) in_other_precision_.insert(value);
    result.grid = grid_of(owner, value);
    if (!is_native) {
      result.own =
          unjudged(result, Verdict::NotComparable, "LibTorch runs it, on operands in another precision.");
    } else if (++turns_[value] > kMostWaitingTurns) {
      result.own = unjudged(result, Verdict::NotComparable, "Only its first turns are compared.");
    } else {
      result.own = compare_with_body(owner, step, on_device, result);
      // What lies within one PyTorch op may pass through NaN or infinity on purpose.
      if (is_changed && result.own->verdict == Verdict::Matches) {
        add_counts(*result.own, result.counts, result.counts, result.masking);
        result.own->reference_nans = result.own->reference_infinities = 0;
      } else if (result.own->verdict == Verdict::Matches) {
        result.own->nans = result.own->reference_nans = 0;
      }
    }
  }

  Comparison compare_with_body(const Graph& owner, const PlanStep& step, const Tensor& on_device,
                               const KernelResult& result) {
    try {
      return bodies_->judge(owner, step, row_major(job_.program.on_host(step, on_device)),
                            result.summed_size);
    } catch (const Error& error) {
      findings_.reference_failure = error.what();
      return unjudged(result, Verdict::NotComparable, error.what());
    }
  }

  /// Records a result's own verdict, with what its precision costs, and gives it as PyTorch holds it.
  Tensor settle_own(const KernelResult& result, const Tensor& theirs) {
    const Tensor ours = result.as_source(theirs);
    Comparison comparison = *result.own;
    if (comparison.verdict != Verdict::Diverges) {
      const NonFinite counts(theirs);
      comparison.reference_nans = counts.nans;
      comparison.reference_infinities = counts.infinities(result.masking);
    }
    if (const std::optional<double> cost = relative_distance(ours, theirs)) {
      comparison.detail += cat(" Its precision costs ", percent_text(*cost), " against PyTorch's value.");
      keep_higher(findings_.costs.kernel, {result.kernel, *cost});
    }
    record(result, std::move(comparison));
    return ours;
  }

  KernelResult capture(const Graph& owner, const PlanStep& step, uint32_t index, const Tensor& on_device) {
    const Value value = step.node->value(index);
    Tensor tensor = job_.program.on_host(step, on_device);
    const Result* counterpart = counterparts_.of(value);
    if (counterpart && counterpart != &step.node->results[index]) tensor.type = counterpart->type;
    tensor = row_major(tensor);
    if (counterpart && tensor.data == on_device.data) tensor = tensor.clone();
    KernelResult result{.tensor = tensor,
                        .node = step.node,
                        .index = index,
                        .sequence = sequence_++,
                        .counts = NonFinite(tensor)};
    result.masking = masks_.observe(owner, *step.group, value, result.counts);
    const Lineage& lineage = lineages_.at(value.node);
    const double size = is_float(tensor.type.dtype) ? typical_size(tensor) : 0;
    double operand_size = lineage.ends_in_logarithm ? 1 : 0;
    for (const Value operand : step.operands)
      operand_size = std::max(operand_size, sizes_[counterparts_.holder_of(operand)]);
    const bool has_cancelled =
        lineage.may_cancel && size <= Allowance::for_kernel(lineage.rounding, operand_size).slack;
    if (lineage.only_adds || has_cancelled) result.summed_size = summed_sizes_[value] = operand_size;
    // What is only rounding error passes on the size of the numbers that it is the error of.
    sizes_[value] = !counterpart || has_cancelled ? std::max(size, result.summed_size) : size;
    return result;
  }

  void keep_stepped(const std::string& name, const KernelResult& result, bool is_first_turn) {
    stepped_bytes_ += result.tensor.type.bytes();
    const bool is_kept = is_first_turn && stepped_bytes_ <= kMostSteppedBytes &&
                         findings_.stepped.emplace(name, SteppedResult{result.tensor, result.node}).second;
    findings_.lacks_stepped = findings_.lacks_stepped || !is_kept;
  }

  /// Counts the later turns of a loop. One that is left out is not compared, and nor is any after it.
  bool has_room_for_turn(const std::string& name, const KernelResult& result) {
    loop_bytes_ += result.tensor.type.bytes();
    return loop_bytes_ <= kMostLoopBytes && waiting_[name].size() < kMostWaitingTurns;
  }

  void let_libtorch_follow(size_t position) {
    loop_bytes_ = 0;
    ask_libtorch([&] {
      reference_->advance(
          [&](const std::string& name) { return counterparts_.last_positions().at(name) <= position; });
    });
  }

  /// Judges what waits for this value, and gives what LibTorch is to go on with.
  std::optional<Tensor> take(const WatchedValue& watched) {
    std::deque<KernelResult>& results = waiting_[watched.name];
    if (watched.is_in_loop) return take_turn(watched, results);
    std::optional<Tensor> ours;
    for (const KernelResult& result : results) {
      if (result.own) {
        const Tensor settled = settle_own(result, watched.value.tensor);
        if (!ours) ours = settled;
        continue;
      }
      // A second kernel with the same value is a copy of the first.
      record(result, judge(result, ours ? WatchedValue{.value = {*ours}} : watched));
      if (!ours) ours = result.tensor;
    }
    waiting_.erase(watched.name);
    return ours;
  }

  /// Passes may have dropped, merged or fused some turns of an unrolled loop, so a turn of LibTorch's that
  /// matches none of ours is no fault yet. One of ours that no turn has matched in the end is.
  std::optional<Tensor> take_turn(const WatchedValue& watched, std::deque<KernelResult>& results) {
    for (size_t candidate = 0; candidate < std::min(results.size(), kMostCandidates); ++candidate) {
      KernelResult& result = results[candidate];
      const auto place = results.begin() + static_cast<std::ptrdiff_t>(candidate);
      if (const Tensor& theirs = watched.value.tensor; result.own) {
        if (relative_distance(result.as_source(theirs), theirs) > kFurthestOfATurn) continue;
        Tensor ours = settle_own(result, theirs);
        results.erase(place);
        return ours;
      }
      Comparison comparison = judge(result, watched);
      if (comparison.verdict == Verdict::Diverges) {
        if (!result.nearest || comparison.error < result.nearest->error)
          result.nearest = std::move(comparison);
        continue;
      }
      record(result, comparison);
      Tensor ours = std::move(result.tensor);
      results.erase(place);
      return ours;
    }
    return std::nullopt;
  }

  Comparison judge(const KernelResult& result, const WatchedValue& watched) {
    const Lineage& lineage = lineages_.at(result.node->id);
    if (lineage.random)
      return unjudged(result, Verdict::NotComparable, randomness_text(*lineage.random, job_.info.origins));
    const Allowance allowance = lineage.products > kMostProductsOfAKernel
                                    ? Allowance::for_recurrence(lineage.rounding)
                                    : Allowance::for_kernel(lineage.rounding, result.summed_size);
    Comparison comparison = compare(result.tensor, watched.value, allowance);
    if (comparison.verdict == Verdict::Diverges && watched.is_equally_valid &&
        watched.is_equally_valid(result.tensor)) {
      findings_.has_other_order = true;
      comparison = compare(result.tensor, {result.tensor}, allowance);
      comparison.detail = "It has equal keys in another order than LibTorch's, which is just as right.";
    }
    add_counts(comparison, result.counts, NonFinite(watched.value.tensor), result.masking);
    excuse_ties(comparison, lineage);
    return comparison;
  }

  static Comparison unjudged(const KernelResult& result, Verdict verdict, const std::string& reason) {
    return {.type = result.tensor.type,
            .verdict = verdict,
            .nans = result.counts.nans,
            .infinities = result.counts.infinities(result.masking),
            .detail = reason};
  }

  void record(const KernelResult& result, Comparison comparison) {
    if (comparison.verdict == Verdict::Diverges) first_divergence_.offer(result.kernel, result.sequence);
    // What lies within one PyTorch op may pass through NaN or infinity on purpose.
    if (comparison.verdict != Verdict::NoCounterpart) {
      if (comparison.nans > 0) first_nan_.offer(result.kernel, result.sequence);
      if (comparison.infinities > 0) first_infinity_.offer(result.kernel, result.sequence);
    }
    Comparison& reported = findings_.report.kernels[result.kernel];
    if (!reported.detail.empty() && !is_worse(comparison, reported)) return;
    if (result.node->results.size() > 1)
      comparison.detail =
          cat("Result ", result.index + 1, " of ", result.node->results.size(), ": ", comparison.detail);
    reported = with_identity(std::move(comparison), reported);
  }

  void settle_leftovers() {
    std::vector<const KernelResult*> leftovers;
    for (const auto& [name, results] : waiting_) {
      for (const KernelResult& result : results) leftovers.push_back(&result);
    }
    std::ranges::sort(leftovers, {}, &KernelResult::sequence);
    for (const KernelResult* result : leftovers) {
      if (result->own) {
        record(*result, *result->own);
      } else if (!reference_) {
        record(*result, unjudged(*result, Verdict::NotComparable, absence_));
      } else {
        record(*result, result->nearest.value_or(unjudged(*result, Verdict::NoCounterpart,
                                                          "LibTorch does not compute this value.")));
      }
    }
  }

  /// LibTorch computes on our operands, so it also shows an overflow that a fused kernel never stores.
  void place_overflow() {
    if (!overflow_) return;
    const SpanId span = overflow_->first;
    const int64_t count = overflow_->second;
    std::vector<Comparison>& kernels = findings_.report.kernels;
    const auto has_span = [&](const Comparison& one) { return std::ranges::count(one.spans, span) > 0; };
    // An op may be several kernels, and its result comes from the last.
    const auto kernel = std::find_if(kernels.rbegin(), kernels.rend(), has_span);
    if (kernel == kernels.rend()) return;
    const auto index = static_cast<size_t>(kernels.rend() - kernel) - 1;
    // In another precision, it need not overflow where PyTorch does.
    if (in_other_precision_.contains({kernel->nodes.back()})) return;
    if (first_infinity_.kernel && *first_infinity_.kernel <= index) return;
    first_infinity_.kernel = index;
    std::iter_swap(kernel->spans.begin(), std::ranges::find(kernel->spans, span));
    kernel->detail += cat(" On its operands, ", job_.info.origins[span].source, " overflows in ", count,
                          count == 1 ? " element." : " elements.");
  }

  void judge_output(size_t index, const ReferenceValue* expected) {
    const Value value = graph_.outputs()[index];
    ComputedOutput& computed = findings_.outputs[index];
    const Tensor& ours = computed.tensor;
    const Value holder = counterparts_.holder_of(value);
    const Lineage lineage = counterparts_.has_counterpart(value) ? Lineage{} : lineages_.at(value.node);
    Comparison comparison{.type = ours.type, .verdict = Verdict::NotComparable, .detail = absence_};
    if (expected && lineage.has_other_precision) {
      comparison.detail = kOtherPrecisionText;
    } else if (expected && !lineage.random) {
      const Rounding rounding = std::max(lineage.rounding, rounding_of(ours.type.dtype));
      comparison =
          compare(ours, *expected, Allowance::for_kernel(rounding, lineage.only_adds ? sizes_[holder] : 0));
    }
    const NonFinite counts(ours);
    const Masking masking = counts.infinities({}) > 0 ? masks_.masking_of(graph_, value) : Masking{};
    computed.masking = masking;
    computed.summed_size = summed_sizes_[holder];
    add_counts(comparison, counts, expected ? NonFinite(expected->tensor) : counts, masking);
    excuse_ties(comparison, lineage);
    const std::vector<Port>& ports = job_.info.outputs;
    const std::string name = index < ports.size() ? ports[index].name : cat("output ", index);
    findings_.report.outputs.push_back(
        with_identity(std::move(comparison), identity_of(name, graph_, {value.node})));
  }

  const VerifyJob& job_;
  const Graph& graph_;
  Counterparts counterparts_;
  Lineages lineages_;
  MaskTracker masks_;
  /// Only where a precision rule has changed something.
  std::optional<BodyCheck> bodies_;
  /// The results of the kernels that it has changed.
  std::unordered_set<Value> in_other_precision_;
  /// How often each result has been judged by its kernel's body.
  std::unordered_map<Value, size_t> turns_;
  std::string activity_;
  /// Null where `absence_` says why.
  std::unique_ptr<Reference> reference_;
  std::string absence_;
  /// In the report, by the last node of each kernel that has run.
  std::unordered_map<NodeId, size_t> positions_;
  /// By the name of the source value.
  std::unordered_map<std::string, std::deque<KernelResult>> waiting_;
  /// The typical size of each input and result.
  std::unordered_map<Value, double> sizes_;
  /// As in KernelResult.
  std::unordered_map<Value, double> summed_sizes_;
  /// The first op that makes infinities in LibTorch, and how many.
  std::optional<std::pair<SpanId, int64_t>> overflow_;
  int64_t stepped_bytes_ = 0;
  int64_t sequence_ = 0;
  int64_t loop_bytes_ = 0;
  Earliest first_divergence_;
  Earliest first_nan_;
  Earliest first_infinity_;
  KernelFindings findings_;
};

}  // namespace

KernelFindings check_kernels(const VerifyJob& job, bool in_float64_too) {
  return KernelCheck(job, in_float64_too).run();
}

void keep_higher(std::optional<PrecisionCost>& highest, PrecisionCost cost) {
  if (cost.distance > (highest ? highest->distance : 0)) highest = cost;
}

std::string randomness_text(const Node& random, const Origins& origins) {
  return cat("It depends on the random numbers of ", origins.name(random.home()), '.');
}

}  // namespace spanlight
