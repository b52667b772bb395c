// Turns the rules that a search reports into a model's options, and back.
#pragma once

#include <string>
#include <vector>

#include "core/protocol/tune.h"

namespace spanlight {

/// `options` with these rules in place of all its own. Throws where one is no rule.
ModelOptions with_rules(const ModelOptions& options, const std::vector<TunedRule>& rules);
/// Each value that affects lowering and is not the default.
std::vector<TunedRule> rules_of(const ModelOptions& options, const std::string& reason);

/// The glob of a rule by scope. Empty for one that is about the whole model.
std::string glob_of(const TunedRule& rule);

/// As typed in a shell: `--precision 'layers.*.mlp=int8'`.
std::string flag_text(const TunedRule& rule);
std::string flags_text(const std::vector<TunedRule>& rules);

}  // namespace spanlight
