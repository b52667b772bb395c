// A kernel is at most one anchor (an op that is not a map), the elementwise ops after it with the conversions
// of their operands, and, where the anchor is a reduction, a write of state or absent, the maps before it.
// Only its last node is read from outside, so kernels cannot form a cycle, and no node is in two of them.
#include <algorithm>
#include <map>
#include <set>

#include "core/ir/prefetch.h"
#include "core/ir/state.h"
#include "core/ir/view.h"
#include "core/lower/lowering.h"
#include "core/ops/causal_mask.h"
#include "core/ops/kernel_kind.h"
#include "core/ops/precisions.h"
#include "core/passes/graph_editor.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// Bounds the time that one kernel takes to compile.
constexpr size_t kMostNodes = 48;
/// One thread computes all the updates of a scatter.
constexpr int64_t kMostFusedUpdates = 4096;

bool takes_epilogue(const Node& node) {
  const OpClass op_class = node.op->op_class;
  return op_class == OpClass::Contraction || op_class == OpClass::Window || op_class == OpClass::Reduce;
}

/// How a node within a kernel is reached from the kernel's result.
struct Access {
  /// Equal where two nodes are evaluated at the same index.
  size_t index_map = 0;
  /// Whether each of its elements is evaluated several times.
  bool is_repeated = false;
  friend bool operator==(Access, Access) = default;
};

class Fuser {
 public:
  Fuser(const Graph& graph, bool merges)
      : graph_(&graph), uses_(graph), merges_(merges), taken_(graph.nodes().size()) {}

  std::vector<Group> run() {
    take_matches();
    // Backwards, so that a sum of two convolutions joins the later one.
    for (size_t position = taken_.size(); position-- > 0;) {
      prefetch_before(graph_->nodes(), position);
      if (taken_[position] || !is_anchor(at(position))) continue;
      Members members = merges_ && takes_epilogue(at(position)) ? with_epilogue(position) : Members{position};
      take_operands(members);
      for (const size_t member : members) taken_[member] = true;
      const size_t last = *members.rbegin();
      kernels_.emplace_hint(kernels_.begin(), last, std::move(members));
    }
    for (auto& [last, members] : kernels_) {
      const Node& anchor = at(*members.begin());
      if (anchor.op->op_class == OpClass::Reduce || is_small_write_of_state(anchor)) take_producers(members);
    }
    for (size_t position = taken_.size(); position-- > 0;) {
      if (taken_[position] || !is_map(at(position)) || is_view(*graph_, at(position))) continue;
      take_producers(kernels_[position] = {position});
    }
    std::vector<Group> groups;
    groups.reserve(kernels_.size());
    for (const auto& [last, members] : kernels_) {
      for (const size_t member : members) prefetch_after(graph_->nodes(), member);
      groups.push_back(describe(members));
    }
    return groups;
  }

 private:
  /// Positions in the graph.
  using Members = std::set<size_t>;

  const Node& at(size_t position) const { return *graph_->nodes()[position]; }

  /// It computes its updates as it goes, such as the rotary embedding of a key.
  bool is_small_write_of_state(const Node& node) const {
    return node.is("scatter") && graph_->producer(node.inputs[0]).is(kStateOp) &&
           graph_->type(node.inputs[1]).elements() <= kMostFusedUpdates;
  }

  /// What a backend's pattern took is one kernel, whether or not fusion is on.
  void take_matches() {
    std::map<uint32_t, Members> matches;
    for (size_t position = 0; position < taken_.size(); ++position) {
      const std::optional<Offload>& offload = at(position).offload;
      if (!offload) continue;
      matches[offload->match].insert(position);
      taken_[position] = true;
    }
    for (const auto& [number, members] : matches) kernels_.emplace(*members.rbegin(), members);
  }

  /// The anchor and the longest run of its readers, and theirs, that ends in a single value.
  Members with_epilogue(size_t anchor) const {
    Members best{anchor};
    Members members;
    for (Members waiting{anchor}; !waiting.empty() && members.size() < kMostNodes;) {
      const size_t next = waiting.extract(waiting.begin()).value();
      const Node& node = at(next);
      const bool fits = node.op->op_class == OpClass::Elementwise && !node.is("relayout") && !taken_[next] &&
                        node.type().shape == at(anchor).type().shape && node.device == at(anchor).device;
      if (next != anchor && !fits) break;
      members.insert(next);
      if (waiting.empty()) best = members;
      if (uses_.is_output(node.id) || uses_.readers(node.id).empty()) break;
      for (const NodeId reader : uses_.readers(node.id)) waiting.insert(graph_->position(reader));
    }
    return best;
  }

  /// Adds each op that only enlarges an operand for the epilogue alone: the conversion of a residual that is
  /// held in 8 bits, the product of a row's zero point and a column's sum, or a causal mask.
  void take_operands(Members& members) const {
    const size_t anchor = *members.begin();
    for (const size_t member : Members(std::next(members.begin()), members.end())) {
      for (const Value input : at(member).inputs) {
        const Node& operand = graph_->producer(input);
        const size_t position = graph_->position(operand.id);
        if (position < anchor || taken_[position] || !enlarges(operand)) continue;
        const bool fits = is_causal_mask(operand) || operand.type().shape == at(anchor).type().shape;
        if (fits && operand.device == at(anchor).device && uses_.is_private(operand.id))
          members.insert(position);
      }
    }
  }

  bool enlarges(const Node& node) const {
    if (is_causal_mask(node)) return true;
    const auto is_smaller = [&](Value input) { return graph_->type(input).bytes() < node.type().bytes(); };
    const bool is_cheap =
        is_conversion(*graph_, node) || (node.is("mul") && node.type().dtype == DType::Int32);
    return is_cheap && std::ranges::all_of(node.inputs, is_smaller);
  }

  bool reads_memory_of(const Node& node, Value target) const {
    return std::ranges::any_of(node.inputs, [&](Value input) {
      const Node& producer = graph_->producer(input);
      return input == target || (is_view(*graph_, producer) && reads_memory_of(producer, target));
    });
  }

  /// Adds the maps that feed the first of `members` and nothing else.
  void take_producers(Members& members) {
    const size_t root = *members.begin();
    std::map<size_t, Access> accesses{{root, {}}};
    Members waiting;
    const auto wait_for_operands = [&](size_t position) {
      for (const Value input : at(position).inputs) waiting.insert(graph_->position(input.node));
    };
    for (wait_for_operands(root); merges_ && !waiting.empty() && members.size() < kMostNodes;) {
      const size_t next = waiting.extract(std::prev(waiting.end())).value();
      // A scatter that reads its target in another way could not write into it.
      if (at(root).is("scatter") && reads_memory_of(at(next), at(root).inputs[0])) continue;
      const std::optional<Access> access = inlined_access(next, accesses);
      if (!access) continue;
      accesses.emplace(next, *access);
      members.insert(next);
      wait_for_operands(next);
    }
    // A view of something outside the kernel is better read as the memory that it is.
    std::erase_if(members, [&](size_t position) {
      const Node& node = at(position);
      return is_view(*graph_, node) && !members.contains(graph_->position(node.inputs[0].node));
    });
    for (const size_t member : members) taken_[member] = true;
  }

  /// How the node would be reached, if its readers can compute it in passing without doing its work twice.
  std::optional<Access> inlined_access(size_t position, const std::map<size_t, Access>& accesses) {
    const Node& node = at(position);
    if (taken_[position] || !is_map(node) || uses_.is_output(node.id)) return {};
    std::optional<Access> result;
    for (const NodeId id : uses_.readers(node.id)) {
      const Node& reader = (*graph_)[id];
      const auto outer = accesses.find(graph_->position(id));
      if (outer == accesses.end() || reader.device != node.device) return {};
      for (size_t operand = 0; operand < reader.inputs.size(); ++operand) {
        if (reader.inputs[operand].node != node.id) continue;
        const Access access = operand_access(reader, operand, outer->second);
        if (result && access != *result && !node.inputs.empty()) return {};
        result = access;
      }
    }
    const bool is_costly = node.op->op_class == OpClass::Elementwise || node.is("gather");
    return result->is_repeated && is_costly ? std::nullopt : result;
  }

  Access operand_access(const Node& reader, size_t operand, Access outer) {
    const TensorType& type = graph_->type(reader.inputs[operand]);
    // Its indices are read for each update.
    if (reader.is("scatter")) return {++index_maps_, operand != 1};
    const TensorType& whole =
        reader.op->op_class == OpClass::Reduce ? graph_->type(reader.inputs[0]) : reader.type();
    const bool moves = reader.op->op_class == OpClass::Movement;
    if (!moves && type.shape == whole.shape) return outer;
    const bool spreads = !moves || reader.is("broadcast") || reader.is("gather");
    return {++index_maps_, outer.is_repeated || (spreads && type.elements() < whole.elements())};
  }

  Group describe(const Members& members) const {
    constexpr size_t kMostNames = 4;
    const Node& last = at(*members.rbegin());
    Group group{.reason = why_it_ends(last)};
    group.nodes.reserve(members.size());
    for (const size_t member : members) {
      if (group.nodes.size() < kMostNames || is_anchor(at(member))) {
        const std::string label = at(member).label();
        group.name.append(label, label.rfind(':') + 1).push_back('_');
      }
      group.nodes.push_back(at(member).id);
    }
    append(group.name, last.id);
    const auto anchor = std::ranges::find_if(members, [&](size_t member) { return is_anchor(at(member)); });
    const Node& leader = at(anchor == members.end() ? *members.begin() : *anchor);
    group.plan = {kernel_kind(*graph_, leader), leader.id};
    return group;
  }

  std::string why_it_ends(const Node& last) const {
    const std::vector<NodeId>& readers = uses_.readers(last.id);
    if (last.offload) return cat("the pattern ", last.offload->pattern, " ends here");
    if (!merges_) return "fusion is off";
    if (last.backend != kNative) return cat("it runs in ", last.backend);
    if (uses_.is_output(last.id)) return "its result is an output";
    if (readers.size() != 1) return cat(readers.size(), " ops read its result");
    const Node& reader = (*graph_)[readers.front()];
    if (reader.device != last.device) return cat("its reader is on ", reader.device);
    if (reader.backend != last.backend) return cat("its reader runs in ", reader.backend);
    if (is_view(*graph_, reader))
      return cat("its result is read through a ", reader.op_name(), ", which moves nothing");
    if (is_map(reader)) return cat("its reader, ", reader.op_name(), ", runs in another kernel's loops");
    return cat(reader.label(), " needs its operands in memory");
  }

  const Graph* graph_;
  Uses uses_;
  bool merges_;
  std::vector<bool> taken_;
  /// By the position of their last node.
  std::map<size_t, Members> kernels_;
  size_t index_maps_ = 0;
};

Graph with_groups(const Graph& graph, PassContext& context, bool merges) {
  Graph grouped = with_regions_edited(
      graph, context, [&](const Graph& region) { return with_groups(region, context, merges); });
  grouped.set_groups(Fuser(grouped, merges).run());
  return grouped;
}

}  // namespace

Graph fuse(const Graph& graph, PassContext& context) { return with_groups(graph, context, true); }
Graph keep_apart(const Graph& graph, PassContext& context) { return with_groups(graph, context, false); }

}  // namespace spanlight
