// Decides which boxes a stage has, and which box each node lies in.
//
// A node's home gives it a chain of boxes: the module calls around it, with the containers that are never
// called, such as a ModuleList, between them. The nodes are walked in order, and each makes what its chain
// still lacks:
//
//     blocks > blocks.0 > blocks.0.conv     conv2d          blocks[ 0[ conv:conv2d  add ]
//     blocks > blocks.0                     add       =>            1[ conv:conv2d ] ]
//     blocks > blocks.1 > blocks.1.conv     conv2d
//
// Each turn of an unrolled loop gets boxes of its own. Then the boxes that would hold one thing are dropped,
// outlines go around offloaded regions and fused kernels, and the tree of drafts is flattened into items.
#include <algorithm>
#include <deque>
#include <unordered_set>
#include <utility>

#include "core/ops/op.h"
#include "ui/logic/graph/box_tree.h"

namespace spanlight::ui {
namespace {

/// The keys of the boxes around a span, outermost first, without the root.
using Chain = std::vector<ItemKey>;

/// Adds the scopes that are never called on the way from a call's scope down to `scope`.
void add_containers(const Origins& origins, CallId call, ScopeId scope, Chain& chain) {
  const auto first = static_cast<std::ptrdiff_t>(chain.size());
  for (; !origins.contains(scope, origins[call].scope); scope = origins[scope].parent) {
    if (origins[scope].calls.empty())
      chain.insert(chain.begin() + first, {ItemKind::Container, scope.value, call.value});
  }
}

void add_calls(const Origins& origins, CallId call, Chain& chain) {
  if (call == kRootCall) return;
  add_calls(origins, origins[call].parent, chain);
  add_containers(origins, origins[call].parent, origins[call].scope, chain);
  chain.push_back({ItemKind::Call, call.value});
}

/// Remembers its answers, since many spans lie in one call.
class Chains {
 public:
  explicit Chains(const Origins& origins) : origins_(origins) {}

  const Chain& of(const Span& span) {
    const auto [known, is_new] = known_.try_emplace((uint64_t{span.call.value} << 32U) + span.scope.value);
    if (is_new) {
      add_calls(origins_, span.call, known->second);
      add_containers(origins_, span.call, span.scope, known->second);
    }
    return known->second;
  }

 private:
  const Origins& origins_;
  std::unordered_map<uint64_t, Chain> known_;
};

/// The turns of an unrolled loop share their spans and calls. This notices when a source op starts again.
class RepeatedOps {
 public:
  /// The step at which the node's source op last began, if it begins anew with this node; otherwise 0.
  size_t previous_start(const Node& node, size_t step) {
    if (std::exchange(previous_, node.home()) == node.home()) return 0;
    const auto [op, earlier] = std::exchange(beginnings_[node.home()], {node.op, step});
    return op == node.op ? earlier : 0;
  }

 private:
  std::optional<SpanId> previous_;
  std::unordered_map<SpanId, std::pair<const OpDefinition*, size_t>> beginnings_;
};

void keep_common(Chain& chain, const Chain& other) {
  chain.erase(std::ranges::mismatch(chain, other).in1, chain.end());
}

/// The containers between whose children something else runs. Spans are in the order of the source graph.
std::set<ItemKey> interrupted_containers(const Origins& origins, Chains& chains) {
  std::unordered_set<std::string_view> weights;
  for (const Scope& scope : origins.scopes()) {
    for (const Parameter& parameter : scope.parameters) weights.insert(parameter.name);
  }
  std::set<ItemKey> interrupted;
  std::map<ItemKey, size_t> last_seen;
  size_t step = 0;
  for (const Span& span : origins.spans()) {
    if (weights.contains(span.source)) continue;
    ++step;
    for (const ItemKey& key : chains.of(span)) {
      if (key.kind != ItemKind::Container) continue;
      size_t& last = last_seen[key];
      if (last != 0 && last + 1 != step) interrupted.insert(key);
      last = step;
    }
  }
  return interrupted;
}

class Nesting {
 public:
  Nesting(const Origins& origins, const StageIndex& stage, const Regions& regions)
      : origins_(origins),
        stage_(stage),
        regions_(regions),
        chains_(origins),
        interrupted_(interrupted_containers(origins, chains_)) {}

  std::vector<Item> run() && {
    Draft root{.key = {ItemKind::Call, kRootCall.value}};
    add_graph(stage_.graph(), root, {}, 0);
    const std::vector<Value>& outputs = stage_.graph().outputs();
    for (uint32_t index = 0; index < outputs.size(); ++index) {
      add_child(root, {ItemKind::Output, index}, stage_.find(outputs[index].node));
    }
    drop_needless_boxes(root);
    outline(root, ItemKind::Offload);
    outline(root, ItemKind::Kernel);
    items_.reserve(drafts_.size() + 1);
    emit(root, kRootItem);
    return std::move(items_);
  }

 private:
  struct Draft {
    ItemKey key;
    const StageIndex::Entry* entry = nullptr;
    std::vector<Draft*> children;
    /// The steps of its first and its latest op.
    size_t first = 0;
    size_t last = 0;
  };

  /// A backend with the number of its region, or no backend with the first node of a kernel.
  using OutlineId = std::pair<Backend, uint32_t>;

  /// Names the offloaded region or the kernel of several nodes that a node is in.
  std::optional<OutlineId> outline_of(const StageIndex::Entry& entry, ItemKind kind) const {
    if (kind == ItemKind::Offload) {
      const std::optional<uint32_t> region = regions_[stage_.position(entry)];
      if (!region) return std::nullopt;
      return OutlineId{entry.node->backend, *region};
    }
    if (entry.group == nullptr || entry.group->nodes.size() == 1) return std::nullopt;
    return OutlineId{Backend(), entry.group->nodes.front().value};
  }

  Draft& add_child(Draft& parent, const ItemKey& key, const StageIndex::Entry* entry = nullptr) {
    parent.children.push_back(&drafts_.emplace_back(Draft{.key = key, .entry = entry}));
    return *parent.children.back();
  }

  /// Whether the op at `step` needs a new box in place of `known`, its call's latest one. One box for all
  /// turns of a loop would have wires run from its bottom back to its top.
  static bool begins_turn(const Draft& known, const Draft& parent, size_t previous_start, size_t step) {
    const bool is_in_earlier_parent = known.first < parent.first;
    const bool has_this_op_already = previous_start > 0 && previous_start >= known.first;
    const bool was_left = known.last + 1 < step;
    return is_in_earlier_parent || (has_this_op_already && was_left);
  }

  /// `around` is the chain of the node that owns this region, whose boxes are drawn outside it.
  void add_graph(const Graph& graph, Draft& top, const Chain& around, uint64_t region) {
    std::map<ItemKey, Draft*> boxes;
    RepeatedOps repeated;
    size_t step = 0;
    for (const NodePtr& node : graph.nodes()) {
      if (node->is("constant")) continue;
      const StageIndex::Entry& entry = *stage_.find(node->id);
      const Chain chain = entry.is_copy ? chain_of_copy(entry, around) : home_chain(*node, around);
      if (!entry.is_copy) ++step;
      const size_t previous_start = entry.is_copy ? 0 : repeated.previous_start(*node, step);
      Draft* box = &top;
      const auto first_inner_key = std::ranges::mismatch(chain, around).in1;
      for (auto key = first_inner_key; key != chain.end(); ++key) {
        if (key->kind == ItemKind::Container && interrupted_.contains(*key)) continue;
        Draft*& known = boxes[*key];
        const bool is_new_turn = known != nullptr && begins_turn(*known, *box, previous_start, step);
        if (known == nullptr || is_new_turn) {
          const uint32_t turn = is_new_turn ? known->key.turn + 1 : 0;
          known = &add_child(*box, {key->kind, key->id, key->detail, region, turn});
          known->first = step;
        }
        box = known;
        box->last = step;
      }
      add_node(*node, *box, chain);
    }
  }

  Chain home_chain(const Node& node, const Chain& around) {
    return node.is("input") ? around : chains_.of(origins_[node.home()]);
  }

  /// A copy lies in the innermost box that holds its producer and all its readers.
  Chain chain_of_copy(const StageIndex::Entry& copy, const Chain& around) {
    Chain chain = home_chain(*copy.node, around);
    const bool is_output = std::ranges::count(copy.graph->outputs(), copy.node->id, &Value::node) > 0;
    keep_common(chain,
                is_output ? around : home_chain(copy.graph->producer(copy.node->inputs.front()), around));
    for (const uint32_t position : stage_.readers(copy)) {
      const StageIndex::Entry& reader = stage_.entries()[position];
      if (reader.graph == copy.graph) keep_common(chain, home_chain(*reader.node, around));
    }
    return chain;
  }

  void add_node(const Node& node, Draft& box, const Chain& chain) {
    const StageIndex::Entry* entry = stage_.find(node.id);
    Draft& parent = node.regions.empty() ? box : add_child(box, {ItemKind::Control, node.id.value}, entry);
    for (uint32_t index = 0; index < node.regions.size(); ++index) {
      Draft& region = add_child(parent, {ItemKind::Region, node.id.value, index}, entry);
      add_graph(*node.regions[index], region, chain, (uint64_t{node.id.value} << 32U) + index + 1);
    }
    add_child(parent, {ItemKind::Node, node.id.value}, entry);
  }

  static bool is_needless(const Draft& box, const Draft& parent) {
    const bool has_one_child = box.children.size() == 1;
    if (box.key.kind == ItemKind::Container) return has_one_child || parent.children.size() == 1;
    return box.key.kind == ItemKind::Call && has_one_child &&
           box.children.front()->key.kind == ItemKind::Node;
  }

  static void drop_needless_boxes(Draft& box) {
    std::vector<Draft*> kept;
    for (Draft* child : box.children) {
      drop_needless_boxes(*child);
      if (is_needless(*child, box)) {
        kept.insert(kept.end(), child->children.begin(), child->children.end());
      } else {
        kept.push_back(child);
      }
    }
    box.children = std::move(kept);
  }

  /// The last node within a draft, where all of them belong in one outline.
  const StageIndex::Entry* outlined_entry(const Draft& draft, ItemKind kind) const {
    if (draft.key.kind == ItemKind::Node) return outline_of(*draft.entry, kind) ? draft.entry : nullptr;
    const StageIndex::Entry* last = nullptr;
    for (const Draft* child : draft.children) {
      const StageIndex::Entry* entry = outlined_entry(*child, kind);
      if (entry == nullptr || (last != nullptr && outline_of(*last, kind) != outline_of(*entry, kind)))
        return nullptr;
      last = entry;
    }
    return last;
  }

  /// An outline takes in whole boxes where it can, so that it is seen while they are closed.
  void outline(Draft& box, ItemKind kind) {
    std::map<OutlineId, Draft*> outlines;
    for (Draft* child : std::exchange(box.children, {})) {
      const StageIndex::Entry* entry =
          child->key.kind == ItemKind::Offload ? nullptr : outlined_entry(*child, kind);
      if (entry == nullptr) {
        outline(*child, kind);
        box.children.push_back(child);
        continue;
      }
      Draft*& around = outlines[*outline_of(*entry, kind)];
      if (around == nullptr) around = &add_child(box, {kind, entry->node->id.value});
      around->entry = entry;
      around->children.push_back(child);
    }
  }

  ScopeId scope_of(const ItemKey& key, ItemId parent) const {
    if (key.kind == ItemKind::Call) return origins_[CallId{key.id}].scope;
    return key.kind == ItemKind::Container ? ScopeId{key.id} : items_[parent].scope;
  }

  void emit(const Draft& draft, ItemId parent) {
    const auto id = static_cast<ItemId>(items_.size());
    items_.push_back(
        {.key = draft.key, .scope = scope_of(draft.key, parent), .entry = draft.entry, .parent = parent});
    if (id != kRootItem) items_[parent].children.push_back(id);
    if (draft.key.kind == ItemKind::Node && draft.entry->is_op) {
      items_[id].tally.count(stage_, *draft.entry);
      items_[id].tally.flops = flops(*draft.entry->graph, *draft.entry->node);
    }
    for (const Draft* child : draft.children) emit(*child, id);
    items_[id].end = static_cast<ItemId>(items_.size());
    if (id != kRootItem) items_[parent].tally.add(items_[id].tally);
  }

  const Origins& origins_;
  const StageIndex& stage_;
  const Regions& regions_;
  Chains chains_;
  std::set<ItemKey> interrupted_;
  std::deque<Draft> drafts_;
  std::vector<Item> items_;
};

}  // namespace

std::vector<Item> nest_items(const Origins& origins, const StageIndex& stage, const Regions& regions) {
  return Nesting(origins, stage, regions).run();
}

}  // namespace spanlight::ui
