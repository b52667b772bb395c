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
// siblings that belong together are grouped, and the tree of drafts is flattened into items.
#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/ir/prefetch.h"
#include "core/ops/op.h"
#include "ui/logic/graph/chains.h"
#include "ui/logic/graph/grouping.h"
#include "ui/logic/graph/shared_ops.h"

namespace spanlight::ui {
namespace {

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
    if (span.call == kRootCall && weights.contains(span.source)) continue;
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

struct KeyHash {
  size_t operator()(const ItemKey& key) const { return (size_t{key.id} << 1U) + (size_t{key.detail} << 32U); }
};

class Nesting {
 public:
  Nesting(const ModelInfo& model, const StageIndex& stage)
      : model_(model),
        origins_(model.origins),
        stage_(stage),
        chains_(origins_),
        interrupted_(interrupted_containers(origins_, chains_)),
        shared_(shared_ops(origins_, stage, chains_)) {}

  std::vector<Item> run(const Repeats& repeats, const Regions& regions) && {
    Draft root{.key = {ItemKind::Call, kRootCall.value}};
    add_graph(stage_.graph(), root, {}, 0);
    const std::vector<Value>& outputs = stage_.graph().outputs();
    for (uint32_t index = 0; index < outputs.size(); ++index) {
      drafts_.add_child(root, {ItemKind::Output, index}, stage_.find(outputs[index].node));
    }
    drop_needless_boxes(root);
    group_lists(drafts_, root, model_, stage_);
    // Before the outlines, which take in whole boxes and would come between the blocks of a run.
    group_stacks(drafts_, root, origins_, repeats);
    group_regions(drafts_, root, stage_, regions);
    group_kernels(drafts_, root);
    // Last, so that no row of marks is partly within a kernel or a region.
    group_views(drafts_, root, stage_);
    items_.reserve(drafts_.size() + 1);
    emit(root, kRootItem);
    return std::move(items_);
  }

 private:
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
    std::unordered_map<ItemKey, Draft*, KeyHash> boxes;
    RepeatedOps repeated;
    size_t step = 0;
    for (size_t position = 0; const NodePtr& node : graph.nodes()) {
      prefetch_after(graph.nodes(), position++);
      if (node->is("constant")) continue;
      const StageIndex::Entry& entry = *stage_.find(node->id);
      const bool is_shared = shared_.contains(node->id);
      const Chain chain = entry.is_copy ? chain_of_copy(entry, around) : chain_of(*node, around);
      const bool is_at_home = !entry.is_copy && !is_shared;
      if (is_at_home) ++step;
      const size_t previous_start = is_at_home ? repeated.previous_start(*node, step) : 0;
      Draft* box = &top;
      const auto first_inner_key = std::ranges::mismatch(chain, around).in1;
      for (auto key = first_inner_key; key != chain.end(); ++key) {
        if (key->kind == ItemKind::Container && interrupted_.contains(*key)) continue;
        Draft*& known = boxes[*key];
        const bool is_new_turn = known != nullptr && begins_turn(*known, *box, previous_start, step);
        if (known == nullptr || is_new_turn) {
          const uint32_t turn = is_new_turn ? known->key.turn + 1 : 0;
          known = &drafts_.add_child(*box, {key->kind, key->id, key->detail, region, turn});
          known->first = step;
        }
        box = known;
        box->last = step;
      }
      add_node(*node, *box, chain).is_shared = is_shared;
    }
  }

  Chain chain_of(const Node& node, const Chain& around) {
    if (const auto shared = shared_.find(node.id); shared != shared_.end()) return shared->second;
    return node.is("input") ? around : chains_.of(origins_[node.home()]);
  }

  /// A copy lies in the innermost box that holds its producer and all its readers.
  Chain chain_of_copy(const StageIndex::Entry& copy, const Chain& around) {
    Chain chain = chain_of(*copy.node, around);
    const bool is_output = std::ranges::count(copy.graph->outputs(), copy.node->id, &Value::node) > 0;
    keep_common(chain,
                is_output ? around : chain_of(copy.graph->producer(copy.node->inputs.front()), around));
    for (const uint32_t position : stage_.readers(copy)) {
      const StageIndex::Entry& reader = stage_.entries()[position];
      if (reader.graph == copy.graph) keep_common(chain, chain_of(*reader.node, around));
    }
    return chain;
  }

  Draft& add_node(const Node& node, Draft& box, const Chain& chain) {
    const StageIndex::Entry* entry = stage_.find(node.id);
    Draft& parent =
        node.regions.empty() ? box : drafts_.add_child(box, {ItemKind::Control, node.id.value}, entry);
    for (uint32_t index = 0; index < node.regions.size(); ++index) {
      Draft& region = drafts_.add_child(parent, {ItemKind::Region, node.id.value, index}, entry);
      add_graph(*node.regions[index], region, chain, (uint64_t{node.id.value} << 32U) + index + 1);
    }
    return drafts_.add_child(parent, {ItemKind::Node, node.id.value}, entry);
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

  ScopeId scope_of(const ItemKey& key, ItemId parent) const {
    if (key.kind == ItemKind::Call) return origins_[CallId{key.id}].scope;
    return key.kind == ItemKind::Container ? ScopeId{key.id} : items_[parent].scope;
  }

  void emit(const Draft& draft, ItemId parent) {
    const auto id = static_cast<ItemId>(items_.size());
    items_.push_back({.key = draft.key,
                      .scope = scope_of(draft.key, parent),
                      .entry = draft.entry,
                      .parent = parent,
                      .blocks = draft.blocks,
                      .is_block = draft.is_block,
                      .is_fused = draft.is_fused,
                      .is_shared = draft.is_shared});
    if (id != kRootItem) items_[parent].children.push_back(id);
    if (draft.key.kind == ItemKind::Node && draft.entry->is_op) {
      prefetch_after(draft.entry->graph->nodes(), draft.entry->graph->position(draft.entry->node->id));
      items_[id].tally.count(stage_, *draft.entry);
      items_[id].tally.flops = flops(*draft.entry->graph, *draft.entry->node);
    }
    for (const Draft* child : draft.children) emit(*child, id);
    items_[id].end = static_cast<ItemId>(items_.size());
    if (id != kRootItem) items_[parent].tally.add(items_[id].tally);
  }

  const ModelInfo& model_;
  const Origins& origins_;
  const StageIndex& stage_;
  Chains chains_;
  std::set<ItemKey> interrupted_;
  SharedOps shared_;
  Drafts drafts_;
  std::vector<Item> items_;
};

}  // namespace

std::vector<Item> nest_items(const ModelInfo& model, const StageIndex& stage, const Repeats& repeats,
                             const Regions& regions) {
  return Nesting(model, stage).run(repeats, regions);
}

}  // namespace spanlight::ui
