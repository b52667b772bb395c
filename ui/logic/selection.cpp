#include "ui/logic/selection.h"

#include <algorithm>

namespace spanlight::ui {
namespace {

/// Covers the spans of the chosen members of a tree, and of all below them.
template <typename Member, typename Identity>
void cover_within(const std::vector<Member>& tree, std::vector<Identity> pending,
                  std::vector<bool>& covered) {
  std::vector<bool> seen(tree.size());
  while (!pending.empty()) {
    const Identity id = pending.back();
    pending.pop_back();
    if (seen.at(id.value)) continue;
    seen[id.value] = true;
    for (const SpanId span : tree[id.value].spans) covered[span.value] = true;
    pending.insert(pending.end(), tree[id.value].children.begin(), tree[id.value].children.end());
  }
}

}  // namespace

Selection Selection::of(const StageIndex& stage, const Node& node) {
  return {.spans = node.spans, .focus = node.id, .focus_in_source = stage.is_source()};
}

const StageIndex::Entry* Selection::focused_in(const StageIndex& stage) const {
  const StageIndex::Entry* entry =
      focus && focus_in_source == stage.is_source() ? stage.find(*focus) : nullptr;
  // Under other rules the same id may be another node's.
  return entry != nullptr && std::ranges::find_first_of(entry->node->spans, spans) != entry->node->spans.end()
             ? entry
             : nullptr;
}

Coverage::Coverage(const Origins& origins, const Selection& selection) : covered_(origins.spans().size()) {
  for (const SpanId span : selection.spans) covered_.at(span.value) = true;
  if (std::ranges::count(selection.scopes, kRootScope) > 0) {
    covered_.assign(covered_.size(), true);
  } else {
    cover_within(origins.scopes(), selection.scopes, covered_);
    cover_within(origins.calls(), selection.calls, covered_);
  }
  for (uint32_t id = 0; id < covered_.size(); ++id) {
    if (covered_[id]) spans_.push_back({id});
  }
}

std::vector<const StageIndex::Entry*> Coverage::entries_in(const StageIndex& stage) const {
  std::vector<char> is_covered(stage.entries().size());
  for (const SpanId span : spans_) {
    for (const uint32_t position : stage.from_span(span)) is_covered[position] = 1;
  }
  std::vector<const StageIndex::Entry*> entries;
  entries.reserve(std::ranges::count(is_covered, 1));
  for (size_t position = 0; position < is_covered.size(); ++position) {
    if (is_covered[position] != 0) entries.push_back(&stage.entries()[position]);
  }
  return entries;
}

bool Coverage::covers_any(const std::vector<SpanId>& spans) const {
  return std::ranges::any_of(spans, [this](SpanId span) { return covers(span); });
}

bool same_origins(const Origins& left, const Origins& right) {
  return left.calls().size() == right.calls().size() &&
         std::ranges::equal(left.scopes(), right.scopes(), {}, &Scope::path, &Scope::path) &&
         std::ranges::equal(left.spans(), right.spans(), {}, &Span::source, &Span::source);
}

}  // namespace spanlight::ui
