#include "ui/logic/overlay.h"

#include <unordered_map>

namespace spanlight::ui {

const OverlayMark* higher(const OverlayMark* left, const OverlayMark* right) {
  return left == nullptr || (right != nullptr && right->rank > left->rank) ? right : left;
}

std::vector<const OverlayMark*> marks_by_entry(const Overlay& overlay, const StageIndex& stage) {
  std::unordered_map<NodeId, const OverlayMark*> by_last_node;
  std::unordered_map<SpanId, const OverlayMark*> by_span;
  for (const OverlayMark& mark : overlay.marks) {
    if (!mark.kernel_nodes.empty())
      by_last_node[mark.kernel_nodes.back()] = higher(by_last_node[mark.kernel_nodes.back()], &mark);
    for (const SpanId span : mark.spans) by_span[span] = higher(by_span[span], &mark);
  }
  std::vector<const OverlayMark*> found;
  for (const StageIndex::Entry& entry : stage.entries()) {
    const OverlayMark* mark = entry.group != nullptr ? by_last_node[entry.group->nodes.back()] : nullptr;
    if (mark == nullptr || mark->kernel_nodes != entry.group->nodes)
      mark = entry.is_op ? by_span[entry.home] : nullptr;
    found.push_back(mark);
  }
  return found;
}

}  // namespace spanlight::ui
