#include "core/passes/rewriter.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/ops/op.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// A sweep does not look at the nodes that it makes, so a change may need one for each node that it travels
/// through, and a few more where it ends. Only rules that undo each other go on for longer.
size_t most_sweeps(const Graph& graph) {
  constexpr size_t kSweepsInOnePlace = 16;
  return graph.nodes().size() + kSweepsInOnePlace;
}

/// Lower for a costlier op, whose spans and reason come first in a replacement.
int anchor_rank(const Node* node) {
  switch (node->op->op_class) {
    case OpClass::Contraction:
      return 0;
    case OpClass::Elementwise:
      return 2;
    case OpClass::Movement:
      return 3;
    case OpClass::Source:
      return 4;
    default:
      return 1;
  }
}

/// The new node that takes over a consumed node's work: the last of the same op, or else the last of the
/// costliest.
NodeId heir_of(const Node& consumed, std::span<const NodePtr> made) {
  const auto rank = [&](const NodePtr& node) {
    return node->op == consumed.op ? -1 : anchor_rank(node.get());
  };
  const auto is_nearer = [&](const NodePtr& a, const NodePtr& b) { return rank(a) < rank(b); };
  return (*std::min_element(made.rbegin(), made.rend(), is_nearer))->id;
}

/// By position. A node that reads another twice counts once, and so do all the graph's outputs together.
std::vector<uint32_t> count_readers(const Graph& graph) {
  std::vector<uint32_t> counts(graph.nodes().size());
  std::vector<const std::vector<Value>*> last_reader(counts.size());
  const auto count = [&](const std::vector<Value>& operands) {
    for (const Value operand : operands) {
      const size_t position = graph.position(operand.node);
      if (std::exchange(last_reader[position], &operands) != &operands) ++counts[position];
    }
  };
  for (const NodePtr& node : graph.nodes()) count(node->inputs);
  count(graph.outputs());
  return counts;
}

}  // namespace

Graph rewrite(const Graph& graph, PassContext& context, std::span<const Rule> rules) {
  Graph current;
  for (size_t sweep = 1;; ++sweep) {
    Rewriter rewriter(sweep == 1 ? graph : current, context, rules);
    current = rewriter.sweep_once();
    if (!rewriter.last_rewritten_) return current;
    require(sweep < most_sweeps(graph), "Its rules still rewrite ", rewriter.last_rewritten_->name, " after ",
            sweep, " sweeps, so they never settle.");
  }
}

Rewriter::Rewriter(const Graph& graph, PassContext& context, std::span<const Rule> rules)
    : graph_(&graph),
      context_(&context),
      rules_(rules),
      editor_(graph, context,
              [&context, rules](const Graph& region) { return rewrite(region, context, rules); }) {}

Builder& Rewriter::build() {
  if (!std::exchange(is_stamped_, true)) editor_.builder().stamp(stamp_of(*root_));
  return editor_.builder();
}

const Node* Rewriter::match(Value value, OpName op) {
  const Node& node = editor_.builder().producer(value);
  if (!node.is(op)) return nullptr;
  const bool is_local = !node.device.is_constrained() || node.device == root_->device;
  if (!is_local || node.backend != root_->backend) return nullptr;
  matched_.push_back(node.id);
  return &node;
}

const Node* Rewriter::match_private(Value value, OpName op) {
  return editor_.builder().producer(value).is(op) && readers_of(value.node) <= 1 ? match(value, op) : nullptr;
}

size_t Rewriter::readers_of(NodeId id) {
  if (const auto changed = changed_readers_.find(id); changed != changed_readers_.end())
    return changed->second;
  if (!graph_->contains(id)) return 0;
  if (first_readers_.empty()) first_readers_ = count_readers(*graph_);
  return first_readers_[graph_->position(id)];
}

std::optional<double> Rewriter::number(Value value) const {
  const Attribute* uniform = editor_.builder().producer(value).uniform_value();
  return uniform ? std::optional(uniform->number()) : std::nullopt;
}

bool Rewriter::is_constant(Value value) const {
  const Node& node = editor_.builder().producer(value);
  return node.is("constant") || node.is("fill");
}

bool Rewriter::reaches(Magnifier kind) {
  if (!magnifiers_) magnifiers_.emplace(*graph_);
  return magnifiers_->find(*root_, kind) != nullptr;
}

Graph Rewriter::sweep_once() {
  for (const NodePtr& original : graph_->nodes()) {
    NodePtr node = editor_.updated(original);
    is_stamped_ = false;
    const auto applies = [&](Rule rule) { return apply(rule, *node); };
    if (node->op->type_rule && std::any_of(rules_.begin(), rules_.end(), applies)) {
      last_rewritten_ = node->op;
    } else {
      editor_.builder().keep(std::move(node));
    }
  }
  return editor_.finish();
}

/// Runs one rule on one node. If it gives a replacement, the nodes that it built get the spans of all the
/// nodes that they consume, and the node's readers are redirected.
bool Rewriter::apply(Rule rule, const Node& node) {
  Builder& builder = editor_.builder();
  root_ = &node;
  matched_.clear();
  const size_t first_new = builder.size();
  const Replacement replacement = rule(*this, node);
  if (!replacement) {
    builder.truncate(first_new);
    return false;
  }
  require(type(*replacement) == node.type(), "A rule turned ", node.op_name(), " of ", node.type(), " into ",
          type(*replacement));

  const std::vector<const Node*> parts = consumed(first_new, *replacement);
  Stamp stamp{{}, node.device, parts.front()->reason};
  for (const Node* part : parts) merge_spans(stamp.spans, part->spans);
  builder.restamp(first_new, stamp);
  const auto made = std::span(builder.nodes()).subspan(first_new);
  const bool is_new =
      std::any_of(made.begin(), made.end(), [&](const NodePtr& one) { return one->id == replacement->node; });
  for (const Node* part : parts)
    context_->fates[part->id] =
        is_new ? Fate{Fate::Kind::Rewritten, heir_of(*part, made)} : Fate{Fate::Kind::Identity, {}};
  const size_t readers = readers_of(node.id);
  if (is_new) {
    builder.describe(*replacement, node.results[0].equals, node.results[0].labels);
    changed_readers_[replacement->node] = readers;
  } else {
    for (const SpanId span : stamp.spans) context_->removals.push_back({span, Removal::Cause::Identity});
    changed_readers_[replacement->node] = readers_of(replacement->node) + readers - 1;
  }
  editor_.redirect(node.value(), *replacement);
  return true;
}

/// The root and the matched nodes behind it that the replacement does not read, the costliest first.
std::vector<const Node*> Rewriter::consumed(size_t first_new, Value replacement) const {
  const Builder& builder = editor_.builder();
  std::unordered_set<NodeId> passed{replacement.node};
  for (size_t position = first_new; position < builder.size(); ++position) {
    for (const Value input : builder.nodes()[position]->inputs) passed.insert(input.node);
  }
  std::vector<const Node*> parts{root_};
  for (size_t next = 0; next < parts.size(); ++next) {
    for (const Value input : parts[next]->inputs) {
      if (std::ranges::count(matched_, input.node) > 0 && passed.insert(input.node).second)
        parts.push_back(&builder.producer(input));
    }
  }
  std::stable_sort(parts.begin(), parts.end(),
                   [](const Node* a, const Node* b) { return anchor_rank(a) < anchor_rank(b); });
  return parts;
}

}  // namespace spanlight
