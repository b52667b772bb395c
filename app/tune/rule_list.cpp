// The list grows greedily. It starts from one value for the whole model, and each further rule is the one
// that mends most layers, less those that it spoils. Its glob is a scope's path, the children of a layer, or
// a path with `*` for the numbers of its blocks.
#include "app/tune/rule_list.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/analysis/roles.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"

namespace spanlight::tuning {
namespace {

/// The scope itself first, and without the model.
std::vector<ScopeId> lineage_of(const Origins& origins, ScopeId scope) {
  std::vector<ScopeId> lineage;
  for (; scope != kRootScope; scope = origins[scope].parent) lineage.push_back(scope);
  return lineage;
}

/// For `layer1.0.conv2`: `layer*.*.conv2` and `layer1.*.conv2`.
void add_role_globs(const Origins& origins, const Roles& roles, ScopeId scope, std::set<std::string>& globs) {
  const std::string& role = roles[roles.of(scope)].glob;
  if (role.find('*') == std::string::npos) return;
  globs.insert(role);
  for (const ScopeId outer : lineage_of(origins, origins[scope].parent)) {
    const std::string rest = role.substr(roles[roles.of(outer)].glob.size());
    if (rest.find('*') != std::string::npos) globs.insert(origins[outer].path + rest);
  }
}

/// By scope, whether a rule with that glob covers it.
std::vector<bool> covered_by(const Origins& origins, const std::string& glob) {
  const std::vector<Scope>& scopes = origins.scopes();
  std::vector<bool> covered(scopes.size());
  for (size_t index = 0; index < scopes.size(); ++index)
    covered[index] = covered[scopes[index].parent.value] || names_scope(glob, scopes[index].path);
  return covered;
}

}  // namespace

bool Wish::accepts(size_t value) const { return value == chosen || std::ranges::count(also, value) > 0; }

class RuleLister::Draft {
 public:
  Draft(const RuleLister& lister, const std::vector<Wish>& wishes, size_t first_value)
      : lister_(&lister),
        wishes_(&wishes),
        rules_{{.value = first_value, .replaced = first_value}},
        deciders_(wishes.size()),
        is_pinned_(wishes.size()) {}

  /// False where that takes more than `most` rules.
  bool complete(const std::set<size_t>& values, size_t most) {
    while (const std::optional<size_t> layer = outermost_unserved()) {
      if (rules_.size() >= most) return false;
      if (add_best(values)) continue;
      // Its rule spoils as many layers within it as it mends. Later rules mend those, and must spare this
      // one.
      add(lister_->globs_[lister_->own_globs_[*layer]], (*wishes_)[*layer].chosen);
      is_pinned_[*layer] = true;
    }
    return true;
  }

  std::vector<ListedRule> rules() const {
    std::vector<ListedRule> rules = rules_;
    for (size_t layer = 0; layer < deciders_.size(); ++layer) rules[deciders_[layer]].layers.push_back(layer);
    rules.erase(std::remove_if(rules.begin() + 1, rules.end(),
                               [](const ListedRule& rule) { return rule.layers.empty(); }),
                rules.end());
    return rules;
  }

 private:
  size_t value_of(size_t layer) const { return rules_[deciders_[layer]].value; }
  bool is_served(size_t layer) const { return (*wishes_)[layer].accepts(value_of(layer)); }

  std::optional<size_t> outermost_unserved() const {
    const auto reach = [this](size_t layer) {
      return lister_->globs_[lister_->own_globs_[layer]].layers.size();
    };
    std::optional<size_t> found;
    for (size_t layer = 0; layer < deciders_.size(); ++layer) {
      if (!is_served(layer) && (!found || reach(layer) > reach(*found))) found = layer;
    }
    return found;
  }

  int64_t gain_of(const Glob& glob, size_t value) const {
    int64_t gain = 0;
    for (const size_t layer : glob.layers) {
      const bool would_be_served = (*wishes_)[layer].accepts(value);
      if (is_pinned_[layer] && !would_be_served) return 0;
      gain += int64_t{would_be_served} - int64_t{is_served(layer)};
    }
    return gain;
  }

  bool add_best(const std::set<size_t>& values) {
    const Glob* best = nullptr;
    size_t best_value = 0;
    int64_t most_gain = 0;
    for (const Glob& glob : lister_->globs_) {
      for (const size_t value : values) {
        if (const int64_t gain = gain_of(glob, value); gain > most_gain)
          std::tie(best, best_value, most_gain) = std::tuple(&glob, value, gain);
      }
    }
    if (best != nullptr) add(*best, best_value);
    return best != nullptr;
  }

  void add(const Glob& glob, size_t value) {
    const auto is_mended = [&](size_t layer) {
      return !is_served(layer) && (*wishes_)[layer].accepts(value);
    };
    rules_.push_back({glob.text, value, {}, value_of(*std::ranges::find_if(glob.layers, is_mended))});
    for (const size_t layer : glob.layers) deciders_[layer] = rules_.size() - 1;
  }

  const RuleLister* lister_;
  const std::vector<Wish>* wishes_;
  std::vector<ListedRule> rules_;
  /// By layer, the last rule that covers it.
  std::vector<size_t> deciders_;
  std::vector<bool> is_pinned_;
};

RuleLister::RuleLister(const Origins& origins, const std::vector<Layer>& layers) {
  const Roles roles(origins);
  std::map<std::string, std::vector<size_t>> covered;
  std::set<ScopeId> scopes;
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    covered[""].push_back(layer);
    for (const ScopeId scope : lineage_of(origins, layers[layer].scope)) {
      covered[origins[scope].path].push_back(layer);
      scopes.insert(scope);
    }
  }
  std::set<std::string> patterns;
  for (const ScopeId scope : scopes) add_role_globs(origins, roles, scope, patterns);
  for (const Layer& layer : layers) {
    const bool holds_layers = covered.at(origins[layer.scope].path).size() > 1;
    if (holds_layers && layer.scope != kRootScope) patterns.insert(roles[roles.of(layer.scope)].glob + ".*");
  }
  for (const std::string& pattern : patterns) {
    const std::vector<bool> matches = covered_by(origins, pattern);
    std::vector<size_t>& matched = covered[pattern] = {};
    for (size_t layer = 0; layer < layers.size(); ++layer) {
      if (matches[layers[layer].scope.value]) matched.push_back(layer);
    }
  }
  for (auto& [text, matched] : covered) globs_.push_back({text, std::move(matched)});
  std::ranges::stable_sort(globs_, {}, [](const Glob& glob) {
    return std::tuple(glob.layers.size(), std::ranges::count(glob.text, '*'), -std::ssize(glob.text));
  });
  std::map<std::string_view, size_t> places;
  for (size_t index = 0; index < globs_.size(); ++index) places[globs_[index].text] = index;
  for (const Layer& layer : layers) own_globs_.push_back(places.at(origins[layer.scope].path));
}

std::optional<std::vector<ListedRule>> RuleLister::list(const std::vector<Wish>& wishes, size_t most) const {
  std::set<size_t> values;
  for (const Wish& wish : wishes) values.insert(wish.chosen);
  // Of equally short lists, the best starts with the value that most layers have chosen.
  std::vector<size_t> first_values(values.begin(), values.end());
  std::ranges::stable_sort(first_values, std::greater(),
                           [&](size_t value) { return std::ranges::count(wishes, value, &Wish::chosen); });
  std::optional<std::vector<ListedRule>> shortest;
  for (const size_t value : first_values) {
    Draft draft(*this, wishes, value);
    if (draft.complete(values, most) && (!shortest || draft.rules().size() < shortest->size()))
      shortest = draft.rules();
  }
  return shortest;
}

}  // namespace spanlight::tuning
