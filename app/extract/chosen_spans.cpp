#include "app/extract/chosen_spans.h"

#include <algorithm>

#include "core/passes/scope_rules.h"
#include "core/support/error.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

/// A path wins over a glob, since a layer's name may hold a `*`.
std::vector<ScopeId> scopes_named(const Origins& origins, const std::string& name) {
  if (name.empty() || name == ".") return {kRootScope};
  if (const std::optional<ScopeId> scope = origins.find_scope(name)) return {*scope};
  std::vector<ScopeId> scopes;
  for (uint32_t id = 0; id < origins.scopes().size(); ++id) {
    if (names_scope(name, origins.scopes()[id].path)) scopes.push_back({id});
  }
  return scopes;
}

/// The sentence about a rule has the nearest names.
[[noreturn]] void refuse_name(const Origins& origins, const std::string& name) {
  ModelOptions options;
  options.placements = {{name, options.device}};
  const std::string sentence = unmatched_rules(origins, options).at(0).message;
  fail(sentence.substr(sentence.find('\'')));
}

void choose_call(const Origins& origins, CallId call, std::vector<bool>& is_chosen) {
  for (const SpanId span : origins[call].spans) is_chosen[span.value] = true;
  for (const CallId inner : origins[call].children) choose_call(origins, inner, is_chosen);
}

void choose_scope(const Origins& origins, ScopeId scope, std::vector<bool>& is_chosen) {
  for (const SpanId span : origins[scope].spans) is_chosen[span.value] = true;
  for (const CallId call : origins[scope].calls) choose_call(origins, call, is_chosen);
  // Only a container, which is never called, stands for its members: a layer may share one with others.
  if (!origins[scope].calls.empty()) return;
  for (const ScopeId inner : origins[scope].children) choose_scope(origins, inner, is_chosen);
}

}  // namespace

ChosenSpans choose_spans(const Origins& origins, const ExtractRequest& request) {
  ChosenSpans chosen{std::vector<bool>(origins.spans().size())};
  for (const SpanId span : request.spans) chosen.is_chosen.at(span.value) = true;
  for (const std::string& name : request.scopes) {
    const std::vector<ScopeId> scopes = scopes_named(origins, name);
    chosen.scopes.insert(chosen.scopes.end(), scopes.begin(), scopes.end());
    if (!scopes.empty()) continue;
    const auto op = std::ranges::find(origins.spans(), name, &Span::source);
    if (op == origins.spans().end()) refuse_name(origins, name);
    chosen.is_chosen[op - origins.spans().begin()] = true;
  }
  for (const ScopeId scope : chosen.scopes) {
    const std::vector<CallId>& calls = origins[scope].calls;
    require(request.call >= 0 && request.call <= std::ssize(calls), '\'', origins[scope].path, "' has ",
            plural(std::ssize(calls), "call"), ", so none is number ", request.call, '.');
    if (request.call > 0) {
      choose_call(origins, calls[request.call - 1], chosen.is_chosen);
    } else {
      choose_scope(origins, scope, chosen.is_chosen);
    }
  }
  return chosen;
}

}  // namespace spanlight
