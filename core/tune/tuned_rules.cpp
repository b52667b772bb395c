#include "core/tune/tuned_rules.h"

#include <algorithm>

#include "core/options/table.h"
#include "core/support/error.h"
#include "core/support/shell_words.h"

namespace spanlight {
namespace {

/// A report may come from a workspace, which must not start a launcher or load a library by this way.
const Option& option_of(const TunedRule& rule) {
  const auto option = std::ranges::find(option_table(), rule.option, &Option::key);
  require(option != option_table().end() && option->affects == Affects::Lowering, '"', rule.option,
          "\" is no kind of rule.");
  return *option;
}

}  // namespace

ModelOptions with_rules(const ModelOptions& options, const std::vector<TunedRule>& rules) {
  ModelOptions result = with_options_of(Affects::Lowering, options, {});
  for (const TunedRule& rule : rules) {
    const OptionField& field = option_of(rule).field;
    OptionTexts texts = field.is_list() ? field.get(result) : OptionTexts{};
    texts.push_back(rule.value);
    field.set(result, texts);
  }
  return result;
}

std::vector<TunedRule> rules_of(const ModelOptions& options, const std::string& reason) {
  std::vector<TunedRule> rules;
  for (const Option& option : option_table()) {
    const OptionTexts texts = option.field.get(options);
    if (option.affects != Affects::Lowering || texts == option.field.get({})) continue;
    for (const std::string& text : texts) rules.push_back({std::string(option.key), text, reason});
  }
  return rules;
}

std::string glob_of(const TunedRule& rule) {
  const size_t equals = rule.value.rfind('=');
  return equals == std::string::npos ? "" : rule.value.substr(0, equals);
}

std::string flag_text(const TunedRule& rule) {
  return cat(option_of(rule).flag, ' ', shell_quoted(rule.value));
}

std::string flags_text(const std::vector<TunedRule>& rules) {
  std::vector<std::string> flags;
  for (const TunedRule& rule : rules) flags.push_back(flag_text(rule));
  return join(flags, " ");
}

}  // namespace spanlight
