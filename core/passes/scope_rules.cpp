#include "core/passes/scope_rules.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <tuple>

#include "core/options/values.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

constexpr size_t kMostSuggestions = 3;

/// A path without the segments that torch.compile and DataParallel wrap a model in.
std::string without_wrappers(const std::string& path) {
  std::vector<std::string> segments = split(path, '.');
  std::erase_if(segments, [](const std::string& name) { return name == "_orig_mod" || name == "module"; });
  return join(segments, ".");
}

/// For each scope, the last rule that matches it or an ancestor. A parent comes before its children.
template <typename Rule>
std::vector<const Rule*> last_by_scope(const std::vector<Scope>& scopes, const std::vector<Rule>& rules) {
  std::vector<const Rule*> chosen(scopes.size());
  for (const Rule& rule : rules) {
    for (size_t index = 0; index < scopes.size(); ++index) {
      const Scope& scope = scopes[index];
      if (chosen[scope.parent.value] == &rule || names_scope(rule.glob, scope.path)) chosen[index] = &rule;
    }
  }
  return chosen;
}

/// Levenshtein distance with wildcards: the fewest edits after which the glob matches the path, whatever
/// their case.
size_t distance(const std::string& glob, const std::string& path) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  std::vector<size_t> row(path.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : glob) {
    const size_t gap = letter == '*' ? 0 : 1;
    size_t diagonal = row[0];
    row[0] += gap;
    for (size_t end = 1; end < row.size(); ++end) {
      const bool agrees = letter == '?' || lower(letter) == lower(path[end - 1]);
      const size_t best = std::min({diagonal + (agrees ? 0 : 1), row[end] + gap, row[end - 1] + gap});
      diagonal = row[end];
      row[end] = best;
    }
  }
  return row.back();
}

/// People misspell a name, or leave out the path that leads to it.
std::vector<std::string> nearest_scopes(const std::string& glob, const std::vector<Scope>& scopes) {
  std::vector<std::tuple<size_t, size_t, size_t>> ranked;
  for (size_t index = 1; index < scopes.size(); ++index) {
    const std::string& path = scopes[index].path;
    const size_t whole = distance(glob, path);
    ranked.emplace_back(std::min(whole, distance("*." + glob, path)), whole, index);
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.resize(std::min(ranked.size(), kMostSuggestions));
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (const auto& [nearest, whole, index] : ranked) names.push_back(scopes[index].path);
  return names;
}

template <typename Rule>
void report_unmatched(const std::vector<Scope>& scopes, const std::vector<Rule>& rules,
                      std::vector<Problem>& problems) {
  for (const Rule& rule : rules) {
    const auto is_match = [&](const Scope& scope) { return names_scope(rule.glob, scope.path); };
    if (std::any_of(scopes.begin(), scopes.end(), is_match)) continue;
    const std::vector<std::string> nearest = nearest_scopes(rule.glob, scopes);
    std::string message =
        cat(rule, " matches no scope of this model",
            nearest.empty() ? ", which has none." : cat(". Nearest: ", join(nearest, ", "), '.'));
    message[0] = 'T';
    problems.push_back({.message = std::move(message)});
  }
}

}  // namespace

bool names_scope(const std::string& glob, const std::string& path) {
  return matches_glob(glob, path) || matches_glob(glob, without_wrappers(path));
}

ScopeRules::ScopeRules(const Origins& origins, const ModelOptions& options)
    : origins_(&origins),
      placements_(last_by_scope(origins.scopes(), options.placements)),
      offloads_(last_by_scope(origins.scopes(), options.offloads)),
      precisions_(last_by_scope(origins.scopes(), options.precisions)) {}

const OffloadRule* ScopeRules::asking_for(Backend backend, const Node& node) const {
  const OffloadRule* rule = offload(node);
  const bool is_work = !node.is("input") && !node.is("constant") && !node.is("device_copy");
  const bool can_follow = is_work && !node.is("opaque") && node.device.is_host();
  return rule && rule->backend == backend && can_follow ? rule : nullptr;
}

std::vector<Problem> unmatched_rules(const Origins& origins, const ModelOptions& options) {
  std::vector<Problem> problems;
  report_unmatched(origins.scopes(), options.placements, problems);
  report_unmatched(origins.scopes(), options.offloads, problems);
  report_unmatched(origins.scopes(), options.precisions, problems);
  return problems;
}

std::string to_string(const PlacementRule& rule) { return cat("the rule '", rule.glob, '\''); }

std::string to_string(const OffloadRule& rule) { return cat("the rule '", spelling(rule), '\''); }

std::string to_string(const PrecisionRule& rule) { return cat("the rule '", spelling(rule), '\''); }

void explain(Node& node, const std::string& clause) {
  if (node.reason.find(clause) == std::string::npos)
    node.reason += cat(node.reason.empty() ? "" : "; ", clause);
}

void give_way(Node& node, const OffloadRule& rule, const std::string& cause) {
  explain(node, cat(rule, " gives way, since ", cause));
}

}  // namespace spanlight
