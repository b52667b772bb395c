// The one selection that all views follow, and what it covers.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/origins.h"
#include "ui/logic/stage_index.h"

namespace spanlight::ui {

/// It names origins rather than nodes, and so means the same in every stage.
struct Selection {
  std::vector<ScopeId> scopes;
  std::vector<CallId> calls;
  std::vector<SpanId> spans;
  /// The node that was picked, if one was. The source stage numbers its nodes apart from the IR.
  std::optional<NodeId> focus;
  bool focus_in_source = false;

  static Selection of(ScopeId scope) { return {.scopes = {scope}}; }
  static Selection of(CallId call) { return {.calls = {call}}; }
  static Selection of(SpanId span) { return {.spans = {span}}; }
  static Selection of(const StageIndex& stage, const Node& node);

  bool empty() const { return scopes.empty() && calls.empty() && spans.empty(); }
  /// The focused node, where `stage` has it.
  const StageIndex::Entry* focused_in(const StageIndex& stage) const;

  friend bool operator==(const Selection&, const Selection&) = default;
};

/// The spans that lie within a selection.
class Coverage {
 public:
  Coverage() = default;
  Coverage(const Origins& origins, const Selection& selection);

  bool covers(SpanId span) const { return span.value < covered_.size() && covered_[span.value]; }
  bool covers_any(const std::vector<SpanId>& spans) const;
  /// A node is highlighted when any of its spans is covered, not only its home.
  bool covers(const Node& node) const { return covers_any(node.spans); }

  /// In ascending order.
  const std::vector<SpanId>& spans() const { return spans_; }
  /// The nodes that it covers, in the stage's order. Takes time by their number, hardly by the stage's size.
  std::vector<const StageIndex::Entry*> entries_in(const StageIndex& stage) const;

 private:
  std::vector<bool> covered_;
  std::vector<SpanId> spans_;
};

/// Whether ids mean the same in both.
bool same_origins(const Origins& left, const Origins& right);

}  // namespace spanlight::ui
