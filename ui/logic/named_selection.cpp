#include "ui/logic/named_selection.h"

#include <unordered_map>

namespace spanlight::ui {

NamedSelection names_of(const Origins& origins, const Selection& selection) {
  NamedSelection names;
  for (const ScopeId scope : selection.scopes) names.scopes.push_back(origins[scope].path);
  for (const CallId call : selection.calls)
    names.calls.push_back({origins[origins[call].scope].path, origins[call].index});
  for (const SpanId span : selection.spans) names.spans.push_back(origins[span].source);
  return names;
}

Selection selection_of(const Origins& origins, const NamedSelection& names) {
  Selection selection;
  for (const std::string& path : names.scopes) {
    if (const auto scope = origins.find_scope(path)) selection.scopes.push_back(*scope);
  }
  for (const CallName& call : names.calls) {
    const auto scope = origins.find_scope(call.scope);
    if (scope && call.index < origins[*scope].calls.size())
      selection.calls.push_back(origins[*scope].calls[call.index]);
  }
  std::unordered_map<std::string_view, SpanId> spans;
  for (uint32_t index = 0; !names.spans.empty() && index < origins.spans().size(); ++index)
    spans.emplace(origins.spans()[index].source, SpanId{index});
  for (const std::string& name : names.spans) {
    if (const auto span = spans.find(name); span != spans.end()) selection.spans.push_back(span->second);
  }
  return selection;
}

Selection carry_over(const Selection& selection, const Origins& from, const Origins& to) {
  return same_origins(from, to) ? selection : selection_of(to, names_of(from, selection));
}

}  // namespace spanlight::ui
