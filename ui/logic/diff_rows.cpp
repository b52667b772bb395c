#include "ui/logic/diff_rows.h"

#include <algorithm>
#include <set>

namespace spanlight::ui {
namespace {

constexpr std::array kLayerChanges{LayerChange::Added, LayerChange::Removed, LayerChange::Ops,
                                   LayerChange::Weights, LayerChange::Renamed};

/// Without those of its weights, which lie in no call of it.
std::vector<SpanId> op_spans_of(const Origins& origins, ScopeId scope) {
  std::vector<SpanId> spans;
  for (const CallId call : origins[scope].calls) {
    for (const SpanId span : origins[call].spans) {
      if (origins[span].scope == scope) spans.push_back(span);
    }
  }
  return spans;
}

/// A layer whose weights others read has no ops, and nor has one that only connects its children otherwise.
std::vector<SpanId> spans_showing(const Origins& origins, ScopeId scope, LayerChange change) {
  while (change == LayerChange::Weights && op_spans_of(origins, scope).empty() && scope != kRootScope)
    scope = origins[scope].parent;
  const bool is_in_own_ops = change == LayerChange::Ops || change == LayerChange::Weights;
  std::vector<SpanId> own = op_spans_of(origins, scope);
  return is_in_own_ops && !own.empty() ? own : Coverage(origins, Selection::of(scope)).spans();
}

}  // namespace

Category category_of(LayerChange change) {
  constexpr std::array kNames{"added", "removed", "other ops", "other weights", "renamed"};
  constexpr std::array kHues{Hue::Green, Hue::Vermilion, Hue::Orange, Hue::Purple, Hue::Sky};
  return {kNames.at(static_cast<size_t>(change)), kHues.at(static_cast<size_t>(change))};
}

DiffRows::DiffRows(const DiffReport& report) : report_(report), changes_within_(report.layers.size()) {
  for (const DiffSide side : {DiffSide::A, DiffSide::B}) {
    const std::vector<Scope>& scopes = origins(side).scopes();
    std::vector<uint32_t>& rows = rows_.at(static_cast<size_t>(side));
    rows.resize(scopes.size());
    for (uint32_t row = 0; row < report.layers.size(); ++row) {
      if (layer(side, row)) rows[layer(side, row)->scope.value] = row;
    }
    for (size_t scope = 0; scope < scopes.size(); ++scope) {
      if (rows[scope] == 0) rows[scope] = rows[scopes[scope].parent.value];
    }
  }
  for (size_t row = report.layers.size(); row-- > 1;)
    changes_within_[report.layers[row].parent] +=
        changes_within_[row] + (report.layers[row].changes.empty() ? 0 : 1);
}

std::vector<uint32_t> DiffRows::rows_of(DiffSide side, const Selection& selection) const {
  std::set<uint32_t> rows;
  for (const ScopeId scope : selection.scopes) rows.insert(row_of(side, scope));
  for (const CallId call : selection.calls) rows.insert(row_of(side, origins(side)[call].scope));
  for (const SpanId span : selection.spans) rows.insert(row_of(side, origins(side)[span].scope));
  return {rows.begin(), rows.end()};
}

Selection DiffRows::selection_of(DiffSide side, const std::vector<uint32_t>& rows) const {
  Selection selection;
  for (const uint32_t row : rows) {
    if (layer(side, row)) selection.scopes.push_back(layer(side, row)->scope);
  }
  return selection;
}

Selection DiffRows::carried_over(DiffSide from, const Selection& selection) const {
  const DiffSide to = from == DiffSide::A ? DiffSide::B : DiffSide::A;
  Selection carried = selection_of(to, rows_of(from, {selection.scopes, selection.calls}));
  for (const ScopeId scope : selection_of(to, rows_of(from, {.spans = selection.spans})).scopes) {
    if (origins(to)[scope].children.empty()) {
      carried.scopes.push_back(scope);
    } else {
      std::ranges::copy(op_spans_of(origins(to), scope), std::back_inserter(carried.spans));
    }
  }
  return carried;
}

std::optional<uint32_t> DiffRows::first_suspect() const {
  if (report_.run && report_.run->first_parting) return report_.run->first_parting;
  const auto first =
      std::ranges::find_if(report_.layers, [](const DiffLayer& row) { return !row.changes.empty(); });
  if (first == report_.layers.end() || report_.have_nothing_in_common) return std::nullopt;
  return first - report_.layers.begin();
}

Overlay DiffRows::overlay(DiffSide side) const {
  Overlay overlay{.unmarked = "the same"};
  for (const LayerChange change : kLayerChanges) overlay.categories.push_back(category_of(change));
  for (uint32_t row = 0; row < report_.layers.size(); ++row) {
    if (!layer(side, row) || report_.layers[row].changes.empty()) continue;
    const LayerChange change = report_.layers[row].changes.front();
    const auto category = static_cast<size_t>(change);
    overlay.marks.push_back({.category = category,
                             .badge = to_string(change),
                             .rank = static_cast<double>(kLayerChanges.size() - category),
                             .spans = spans_showing(origins(side), layer(side, row)->scope, change)});
  }
  return overlay;
}

}  // namespace spanlight::ui
