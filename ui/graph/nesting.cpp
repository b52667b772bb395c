// Decides which boxes a stage has, and which box each node lies in.
#include <algorithm>
#include <deque>
#include <unordered_set>
#include <utility>

#include "core/ops/op.h"
#include "ui/graph/box_tree.h"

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

Chain chain_of(const Origins& origins, const Span& span) {
  Chain chain;
  add_calls(origins, span.call, chain);
  add_containers(origins, span.call, span.scope, chain);
  return chain;
}

void keep_common(Chain& chain, const Chain& other) {
  chain.erase(std::ranges::mismatch(chain, other).in1, chain.end());
}

/// Names the offloaded region or the kernel of several nodes that a node is in.
std::optional<uint32_t> outline_of(const Stage::Entry& entry, ItemKind kind) {
  if (kind == ItemKind::Offload)
    return entry.node->offload ? std::optional(entry.node->offload->region) : std::nullopt;
  const bool is_fused = entry.group != nullptr && entry.group->nodes.size() > 1;
  return is_fused ? std::optional(entry.group->nodes.front().value) : std::nullopt;
}

/// The containers between whose children something else runs. Spans are in the order of the source graph.
std::set<ItemKey> interrupted_containers(const Origins& origins) {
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
    for (const ItemKey& key : chain_of(origins, span)) {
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
  Nesting(const Origins& origins, const Stage& stage)
      : origins_(origins), stage_(stage), interrupted_(interrupted_containers(origins)) {}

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
    emit(root, kRootItem);
    return std::move(items_);
  }

 private:
  struct Draft {
    ItemKey key;
    const Stage::Entry* entry = nullptr;
    std::vector<Draft*> children;
  };

  Draft& add_child(Draft& parent, const ItemKey& key, const Stage::Entry* entry = nullptr) {
    parent.children.push_back(&drafts_.emplace_back(Draft{.key = key, .entry = entry}));
    return *parent.children.back();
  }

  /// `around` is the chain of the node that owns this region, whose boxes are drawn outside it.
  void add_graph(const Graph& graph, Draft& top, const Chain& around, uint64_t region) {
    std::map<ItemKey, Draft*> boxes;
    const Uses uses(graph);
    const auto home_chain = [&](const Node& node) {
      return node.is("input") ? around : chain_of(origins_, origins_[node.home()]);
    };
    for (const NodePtr& node : graph.nodes()) {
      if (node->is("constant")) continue;
      Chain chain = home_chain(*node);
      if (node->is("device_copy")) {
        keep_common(chain,
                    uses.is_output(node->id) ? around : home_chain(graph.producer(node->inputs.front())));
        for (const NodeId reader : uses.readers(node->id)) keep_common(chain, home_chain(graph[reader]));
      }
      Draft* box = &top;
      for (auto step = std::ranges::mismatch(chain, around).in1; step != chain.end(); ++step) {
        if (interrupted_.contains(*step)) continue;
        Draft*& known = boxes[*step];
        if (known == nullptr) known = &add_child(*box, {step->kind, step->id, step->detail, region});
        box = known;
      }
      add_node(*node, *box, chain);
    }
  }

  void add_node(const Node& node, Draft& box, const Chain& chain) {
    const Stage::Entry* entry = stage_.find(node.id);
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
  static const Stage::Entry* outlined_entry(const Draft& draft, ItemKind kind) {
    if (draft.key.kind == ItemKind::Node) return outline_of(*draft.entry, kind) ? draft.entry : nullptr;
    const Stage::Entry* last = nullptr;
    for (const Draft* child : draft.children) {
      const Stage::Entry* entry = outlined_entry(*child, kind);
      if (entry == nullptr || (last != nullptr && outline_of(*last, kind) != outline_of(*entry, kind)))
        return nullptr;
      last = entry;
    }
    return last;
  }

  /// An outline takes in whole boxes where it can, so that it is seen while they are closed.
  void outline(Draft& box, ItemKind kind) {
    std::map<uint32_t, Draft*> outlines;
    for (Draft* child : std::exchange(box.children, {})) {
      const Stage::Entry* entry =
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
    if (draft.key.kind == ItemKind::Node && is_op(*draft.entry->node)) count(*draft.entry, id);
    for (const Draft* child : draft.children) emit(*child, id);
    items_[id].end = static_cast<ItemId>(items_.size());
  }

  void count(const Stage::Entry& entry, ItemId id) {
    const int64_t work = flops(*entry.graph, *entry.node);
    for (;; id = items_[id].parent) {
      items_[id].tally.count(stage_, *entry.node);
      items_[id].tally.flops += work;
      if (id == kRootItem) return;
    }
  }

  const Origins& origins_;
  const Stage& stage_;
  std::set<ItemKey> interrupted_;
  std::deque<Draft> drafts_;
  std::vector<Item> items_;
};

}  // namespace

std::vector<Item> nest_items(const Origins& origins, const Stage& stage) {
  return Nesting(origins, stage).run();
}

}  // namespace spanlight::ui
