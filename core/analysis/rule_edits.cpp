#include "core/analysis/rule_edits.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/options/values.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// With its value in quotes where a shell would expand it.
std::string flag_text(const char* flag, const std::string& value) {
  const bool is_plain = value.find_first_of("*?[ ") == std::string::npos;
  return is_plain ? cat(flag, ' ', value) : cat(flag, " '", value, '\'');
}

/// Whether some layer may lie under both.
bool may_overlap(const std::string& left, const std::string& right) {
  const bool has_wildcard = (left + right).find_first_of("*?") != std::string::npos;
  return has_wildcard || left.starts_with(right) || right.starts_with(left);
}

/// Puts the rule in the place of the one with its glob, or else first. It spells the rule and those after it
/// that may overlap it, since on a command line the last one wins.
template <typename Rule>
std::string put_rule(std::vector<Rule>& rules, const Rule& rule, const char* flag) {
  const auto has_glob = [&](const Rule& other) { return other.glob == rule.glob; };
  const auto replaced = std::ranges::find_if(rules.rbegin(), rules.rend(), has_glob);
  const bool is_new = replaced == rules.rend();
  const auto is_default = [](const Rule& other) { return other.glob.empty(); };
  // A new rule follows those for the whole model, which would otherwise override it.
  auto place = is_new
                   ? rules.insert(std::ranges::find_if(rules.rbegin(), rules.rend(), is_default).base(), rule)
                   : std::prev(replaced.base());
  *place = rule;
  std::vector<std::string> flags;
  for (; place != rules.end(); ++place) {
    if (may_overlap(rule.glob, place->glob)) flags.push_back(flag_text(flag, spelling(*place)));
  }
  return join(flags, " ");
}

}  // namespace

RuleEdit edit_to_precision(ModelOptions options, const std::string& glob, Precision precision) {
  std::string flags = put_rule(options.precisions, {glob, precision}, "--precision");
  return {to_string(precision), std::move(flags), std::move(options)};
}

RuleEdit edit_to_native(ModelOptions options, const std::string& glob) {
  std::string flags = put_rule(options.offloads, {glob, kNative}, "--offload");
  return {to_string(kNative), std::move(flags), std::move(options)};
}

RuleEdit edit_to_device(ModelOptions options, const std::string& glob, const VirtualDevice& device) {
  std::string flags = flag_text("--device", spelling(device));
  if (glob.empty()) {
    options.device = device;
  } else {
    flags = put_rule(options.placements, {glob, device}, "--place");
  }
  return {to_string(device), std::move(flags), std::move(options)};
}

RuleEdit edit_to_fuse(ModelOptions options) {
  const bool was_disabled = std::erase(options.disabled_passes, "fuse") > 0;
  options.optimization = ModelOptions().optimization;
  return {"fusion", was_disabled ? "-O2, without --disable-pass fuse" : "-O2", std::move(options)};
}

}  // namespace spanlight
