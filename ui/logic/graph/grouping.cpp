#include "ui/logic/graph/grouping.h"

#include <algorithm>
#include <functional>
#include <span>
#include <unordered_map>
#include <utility>

#include "ui/logic/graph/views.h"

namespace spanlight::ui {
namespace {

constexpr size_t kShortestList = 3;
constexpr size_t kMostMarksInRow = 6;

/// A backend with the number of its region, or no backend with the first node of a kernel.
using OutlineId = std::pair<Backend, uint32_t>;
using OutlineOf = std::function<std::optional<OutlineId>(const StageIndex::Entry&)>;

bool is_node(const Draft& draft) { return draft.key.kind == ItemKind::Node; }

/// The last node within a draft, where all of them belong in one outline.
const StageIndex::Entry* outlined_entry(const Draft& draft, const OutlineOf& outline_of) {
  if (is_node(draft)) return outline_of(*draft.entry) ? draft.entry : nullptr;
  const StageIndex::Entry* last = nullptr;
  for (const Draft* child : draft.children) {
    const StageIndex::Entry* entry = outlined_entry(*child, outline_of);
    if (entry == nullptr || (last != nullptr && outline_of(*last) != outline_of(*entry))) return nullptr;
    last = entry;
  }
  return last;
}

/// An outline takes in whole boxes where it can, so that it is seen while they are closed.
void outline(Drafts& drafts, Draft& box, ItemKind kind, const OutlineOf& outline_of) {
  std::map<OutlineId, Draft*> outlines;
  for (Draft* child : std::exchange(box.children, {})) {
    const StageIndex::Entry* entry =
        child->key.kind == ItemKind::Offload ? nullptr : outlined_entry(*child, outline_of);
    if (entry == nullptr) {
      outline(drafts, *child, kind, outline_of);
      box.children.push_back(child);
      continue;
    }
    Draft*& around = outlines[*outline_of(*entry)];
    if (around == nullptr) around = &drafts.add_child(box, {kind, entry->node->id.value});
    around->entry = entry;
    around->children.push_back(child);
  }
}

/// Marks the boxes within kernels, and drops a kernel's own box where it would hold one thing.
void settle_kernels(Draft& box, bool is_in_kernel) {
  box.is_fused = !is_node(box) && (is_in_kernel || box.key.kind == ItemKind::Kernel);
  for (Draft*& child : box.children) {
    settle_kernels(*child, box.is_fused);
    if (child->key.kind == ItemKind::Kernel && child->children.size() == 1) child = child->children.front();
  }
}

/// Finds the runs among one box's children. Copies between the blocks of a run are part of it, and an op that
/// they share does not end it.
class RunFinder {
 public:
  RunFinder(const Origins& origins, const Repeats& repeats) : origins_(origins), repeats_(repeats) {}

  /// The position of the last block of the run that begins at `first`.
  size_t last_of_run(const std::vector<Draft*>& siblings, size_t first) const {
    size_t last = first;
    if (!is_call(*siblings[first])) return last;
    for (size_t next = first + 1; next < siblings.size(); ++next) {
      const Draft& draft = *siblings[next];
      if (is_node(draft) && (draft.is_shared || draft.entry->is_copy)) continue;
      if (!is_call(draft) || !follows(scope_of(*siblings[last]), scope_of(draft))) break;
      last = next;
    }
    return last;
  }

 private:
  static bool is_call(const Draft& draft) { return draft.key.kind == ItemKind::Call; }
  ScopeId scope_of(const Draft& call) const { return origins_[CallId{call.key.id}].scope; }
  bool follows(ScopeId one, ScopeId next) const {
    return one != next && repeats_.are_alike(one, next) &&
           with_numbers_starred(origins_[one].name) == with_numbers_starred(origins_[next].name);
  }

  const Origins& origins_;
  const Repeats& repeats_;
};

void fill_stack(Draft& stack, Draft& box, std::span<Draft* const> run) {
  for (Draft* member : run) {
    member->is_block = !is_node(*member);
    if (member->is_block) ++stack.blocks;
    (member->is_shared ? box : stack).children.push_back(member);
  }
}

}  // namespace

void group_lists(Drafts& drafts, Draft& root, const ModelInfo& model, const StageIndex& stage) {
  std::map<std::pair<ItemKind, std::string>, std::vector<Draft*>> lists;
  for (Draft* child : root.children) {
    if (child->key.kind == ItemKind::Output || (is_node(*child) && !child->entry->is_op))
      lists[{child->key.kind, with_numbers_starred(terminal_name(model, stage, child->key))}].push_back(
          child);
  }
  std::unordered_map<const Draft*, const std::vector<Draft*>*> list_of;
  for (const auto& [name, members] : lists) {
    if (members.size() < kShortestList) continue;
    for (const Draft* member : members) list_of.emplace(member, &members);
  }
  for (Draft* child : std::exchange(root.children, {})) {
    const auto list = list_of.find(child);
    if (list == list_of.end()) {
      root.children.push_back(child);
    } else if (list->second->front() == child) {
      drafts.add_child(root, {ItemKind::List, child->key.id, is_node(*child) ? 0U : 1U}).children =
          *list->second;
    }
  }
}

void group_stacks(Drafts& drafts, Draft& box, const Origins& origins, const Repeats& repeats) {
  for (Draft* child : box.children) group_stacks(drafts, *child, origins, repeats);
  const RunFinder runs(origins, repeats);
  const std::vector<Draft*> siblings = std::exchange(box.children, {});
  for (size_t first = 0; first < siblings.size();) {
    const auto run = std::span(siblings).subspan(first, runs.last_of_run(siblings, first) + 1 - first);
    first += run.size();
    const bool is_layer = box.key.kind == ItemKind::Call || box.key.kind == ItemKind::Container;
    if (run.size() == 1) {
      box.children.push_back(run.front());
    } else if (is_layer && run.size() == siblings.size() && std::ranges::none_of(run, &Draft::is_shared)) {
      fill_stack(box, box, run);
    } else {
      ItemKey key = run.front()->key;
      key.kind = ItemKind::Stack;
      fill_stack(drafts.add_child(box, key), box, run);
    }
  }
}

void group_regions(Drafts& drafts, Draft& box, const StageIndex& stage, const Regions& regions) {
  outline(drafts, box, ItemKind::Offload, [&](const StageIndex::Entry& entry) -> std::optional<OutlineId> {
    const std::optional<uint32_t> region = regions[stage.position(entry)];
    if (!region) return std::nullopt;
    return OutlineId{entry.node->backend, *region};
  });
}

void group_kernels(Drafts& drafts, Draft& box) {
  outline(drafts, box, ItemKind::Kernel, [](const StageIndex::Entry& entry) -> std::optional<OutlineId> {
    if (entry.group == nullptr || entry.group->nodes.size() == 1) return std::nullopt;
    return OutlineId{Backend(), entry.group->nodes.front().value};
  });
  settle_kernels(box, false);
}

void group_views(Drafts& drafts, Draft& box, const StageIndex& stage) {
  // By the position of its last view, each row of marks that another view may extend.
  std::unordered_map<uint32_t, Draft*> ends;
  for (Draft* child : std::exchange(box.children, {})) {
    if (!is_node(*child) || !view_kind(stage, *child->entry)) {
      group_views(drafts, *child, stage);
      box.children.push_back(child);
      continue;
    }
    const StageIndex::Entry& view = *child->entry;
    const StageIndex::Positions producers = stage.producers(view);
    const auto before = producers.empty() ? ends.end() : ends.find(producers.front());
    Draft& row = before != ends.end() ? *before->second
                                      : drafts.add_child(box, {ItemKind::Views, view.node->id.value});
    row.entry = &view;
    row.children.push_back(child);
    if (stage.readers(view).size() == 1 && row.children.size() < kMostMarksInRow)
      ends.emplace(stage.position(view), &row);
  }
}

}  // namespace spanlight::ui
