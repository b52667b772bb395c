#include "ui/logic/graph/chains.h"

#include <algorithm>

namespace spanlight::ui {
namespace {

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

}  // namespace

void keep_common(Chain& chain, const Chain& other) {
  chain.erase(std::ranges::mismatch(chain, other).in1, chain.end());
}

const Chain& Chains::of(const Span& span) {
  const auto [known, is_new] = known_.try_emplace((uint64_t{span.call.value} << 32U) + span.scope.value);
  if (is_new) {
    add_calls(origins_, span.call, known->second);
    add_containers(origins_, span.call, span.scope, known->second);
  }
  return known->second;
}

}  // namespace spanlight::ui
