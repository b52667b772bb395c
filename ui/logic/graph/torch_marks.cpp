// Puts PyTorch's times on the items of a graph.
//
// PyTorch's time is known by call. A layer's box has its layer's. Any other item, such as a kernel, has the
// own time of each call whose ops all lie within it, and no time at all where it holds only a part of a call.
#include <algorithm>

#include "core/analysis/torch_record.h"
#include "ui/logic/graph/marks.h"
#include "ui/logic/graph/views.h"

namespace spanlight::ui {
namespace {

/// By call id. Negative where a time is missing.
std::vector<double> own_times(const Origins& origins, const TorchTimes& torch) {
  std::vector<double> times;
  for (const Call& call : origins.calls()) {
    double time = torch.by_call[times.size()];
    bool is_known = time > 0;
    for (const CallId child : call.children) {
      time -= torch.by_call[child.value];
      is_known =
          is_known && (torch.by_call[child.value] > 0 || torch.by_scope[origins[child].scope.value] <= 0);
    }
    times.push_back(is_known ? std::max(time, 0.0) : -1);
  }
  return times;
}

/// Each op that computes, with each call that it came from.
std::vector<std::pair<ItemId, CallId>> calls_of_ops(const BoxTree& tree) {
  std::vector<std::pair<ItemId, CallId>> pairs;
  for (const StageIndex::Entry& entry : tree.stage().entries()) {
    const std::optional<ItemId> item = tree.find(entry);
    if (!item || !entry.is_op || entry.is_copy || view_kind(tree.stage(), entry)) continue;
    for (const SpanId span : entry.node->spans) {
      // A weight's span is in the root call, and is no op of it.
      const Span& origin = tree.model().origins[span];
      if (tree.model().origins[origin.call].scope == origin.scope) pairs.emplace_back(*item, origin.call);
    }
  }
  return pairs;
}

}  // namespace

void Marks::add_torch_times(const BoxTree& tree, const TorchTimes& torch) {
  const Origins& origins = tree.model().origins;
  const std::vector<double> own = own_times(origins, torch);
  const std::vector<std::pair<ItemId, CallId>> ops = calls_of_ops(tree);
  std::vector<std::optional<ItemId>> holders(own.size());
  for (const auto& [op, call] : ops) {
    std::optional<ItemId>& holder = holders[call.value];
    holder = holder && holder != op ? tree.common_box(*holder, op) : op;
  }
  std::vector<bool> is_partial(items.size());
  for (const auto& [op, call] : ops) {
    const ItemId end = own[call.value] < 0 ? kRootItem : *holders[call.value];
    for (ItemId item = op; item != end; item = parents[item]) is_partial[item] = true;
  }
  for (uint32_t call = 0; call < holders.size(); ++call) {
    if (!holders[call] || own[call] < 0) continue;
    ItemMarks& marks = items[*holders[call]];
    marks.torch_ms += own[call];
    marks.is_torch_estimate = marks.is_torch_estimate || torch.is_estimate[origins.calls()[call].scope.value];
  }

  slowest_op = 0;
  for (auto id = static_cast<ItemId>(items.size() - 1); id != kRootItem; --id) {
    ItemMarks& marks = items[id];
    const Item& item = tree[id];
    const bool is_layer = item.kind() == ItemKind::Call || item.kind() == ItemKind::Container;
    if (is_layer) {
      marks.torch_ms =
          item.kind() == ItemKind::Call ? torch.by_call[item.key.id] : torch.by_scope[item.key.id];
      marks.is_torch_estimate = torch.is_estimate[item.scope.value];
    }
    ItemMarks& box = items[parents[id]];
    box.torch_ms += marks.torch_ms;
    box.is_torch_estimate = box.is_torch_estimate || marks.is_torch_estimate;
    if (is_partial[id] && !is_layer && item.kind() != ItemKind::Stack) marks.torch_ms = 0;
    if (item.kind() == ItemKind::Node) slowest_op = std::max(slowest_op, marks.torch_ms);
  }
}

}  // namespace spanlight::ui
