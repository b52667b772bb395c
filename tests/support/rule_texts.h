// Rules from the command line's spelling, and back.
#pragma once

#include <string>
#include <vector>

#include "core/options/values.h"

namespace spanlight {

inline std::vector<PlacementRule> placements(const std::vector<std::string>& texts) {
  std::vector<PlacementRule> rules;
  for (const std::string& text : texts) rules.push_back(parse_placement_rule(text));
  return rules;
}

inline std::vector<OffloadRule> offloads(const std::vector<std::string>& texts) {
  std::vector<OffloadRule> rules;
  for (const std::string& text : texts) rules.push_back(parse_offload_rule(text));
  return rules;
}

template <typename Rule>
std::vector<std::string> spellings(const std::vector<Rule>& rules) {
  std::vector<std::string> texts;
  for (const Rule& rule : rules) texts.push_back(spelling(rule));
  return texts;
}

}  // namespace spanlight
