#include "ui/logic/rules.h"

#include <algorithm>
#include <array>

#include "core/options/table.h"
#include "core/support/error.h"

namespace spanlight::ui {
namespace {

std::vector<ScopeRule> read_placements(const ModelOptions& options) {
  std::vector<ScopeRule> rules;
  for (const PlacementRule& rule : options.placements) rules.push_back({rule.glob, spelling(rule.device)});
  return rules;
}

std::vector<RuleChoice> device_choices(std::span<const BackendInfo> backends,
                                       std::span<const DeviceStatus> devices) {
  std::vector<RuleChoice> choices;
  for (const DeviceStatus& device : devices) {
    const std::string headline = device.description.substr(0, device.description.find_first_of(":,"));
    const std::string remark = device.available ? headline : "absent";
    choices.push_back({device.name, remark, device.description});
    const BackendInfo* native = find_backend(backends, *parse_device(device.name).kind, kNative);
    if (native == nullptr) continue;
    for (const std::string& scope : native->memory_scopes)
      choices.push_back(
          {cat(device.name, '/', scope), remark, cat("With its small weights in ", scope, " memory")});
  }
  return choices;
}

std::vector<ScopeRule> read_offloads(const ModelOptions& options) {
  std::vector<ScopeRule> rules;
  for (const OffloadRule& rule : options.offloads) rules.push_back({rule.glob, to_string(rule.backend)});
  return rules;
}

std::vector<RuleChoice> backend_choices(std::span<const BackendInfo> backends,
                                        std::span<const DeviceStatus> /*devices*/) {
  std::vector<RuleChoice> choices;
  for (const Backend backend : backend_names(backends)) {
    const BackendInfo& info = *std::ranges::find(backends, backend, &BackendInfo::backend);
    choices.push_back({to_string(backend), backend == kNative ? "generated code" : info.title});
  }
  return choices;
}

std::vector<ScopeRule> read_precisions(const ModelOptions& options) {
  std::vector<ScopeRule> rules;
  for (const PrecisionRule& rule : options.precisions)
    rules.push_back({rule.glob, to_string(rule.precision)});
  return rules;
}

std::vector<RuleChoice> precision_choices(std::span<const BackendInfo> /*backends*/,
                                          std::span<const DeviceStatus> /*devices*/) {
  using enum Precision;
  return {
      {to_string(Saved), "as the file has it"},
      {to_string(Float32), "full precision", "Also widens a model that was saved in 16 bits"},
      {to_string(BFloat16), "16 bits, wide range", "Products read bfloat16, and sum in float32"},
      {to_string(Float16), "16 bits, more digits",
       "Products read float16, which overflows above 65,504, and sum in float32"},
      {to_string(Int8), "8-bit weights and activations",
       "Products multiply integers. Convolutions are calibrated on the samples of Model > Inputs"},
      {to_string(W8), "8-bit weights only", "Matrices stay packed in memory, and activations stay floats"},
      {to_string(W4), "4-bit weights only",
       "Matrices stay packed in memory, with a scale for each group of rows"},
      {to_string(Tf32), "float32 on tensor cores",
       "On a GPU, products round their operands to 11 significant bits"}};
}

constexpr std::array kRuleKinds{
    RuleKind{.key = "placements",
             .default_key = "device",
             .verb = "Place",
             .preposition = "on",
             .placeholder = "Looking for devices…",
             .read = read_placements,
             .choices = device_choices},
    RuleKind{.key = "offloads",
             .implied_value = "native",
             .verb = "Run",
             .preposition = "with",
             .read = read_offloads,
             .choices = backend_choices},
    RuleKind{.key = "precisions",
             .implied_value = "saved",
             .verb = "Compute",
             .preposition = "in",
             .colouring = ColourBy::Precision,
             .read = read_precisions,
             .choices = precision_choices},
};

const Option& option_with(std::string_view key) {
  return *std::ranges::find(option_table(), key, &Option::key);
}

/// Nothing for a kind that keeps the whole model's value in its list.
OptionTexts default_of(const ModelOptions& options, const RuleKind& kind) {
  return kind.default_key.empty() ? OptionTexts{} : option_with(kind.default_key).field.get(options);
}

std::vector<ScopeRule> rules_without(const ModelOptions& options, const RuleKind& kind,
                                     const std::string& glob) {
  std::vector<ScopeRule> rules = kind.read(options);
  std::erase_if(rules, [&](const ScopeRule& rule) { return rule.glob == glob; });
  return rules;
}

/// `a=b` of ` a = b `. Spaces within a glob stay.
std::string without_padding(std::string text) {
  for (const std::string_view padded : {" =", "= "}) {
    for (size_t at = text.find(padded); at != std::string::npos; at = text.find(padded))
      text.replace(at, padded.size(), "=");
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

/// Reads the text as the command line would, and throws where it is no rule of this kind.
ScopeRule parse_rule(const RuleKind& kind, const std::string& text, std::span<const BackendInfo> backends) {
  const bool is_default = !kind.default_key.empty() && text.find('=') == std::string::npos;
  const Option& option = option_with(is_default ? kind.default_key : kind.key);
  if (option.check_names != nullptr) option.check_names(text, backends);
  ModelOptions parsed;
  option.field.set(parsed, {text});
  return is_default ? ScopeRule{"", default_of(parsed, kind).front()} : kind.read(parsed).front();
}

}  // namespace

std::span<const RuleKind> rule_kinds() { return kRuleKinds; }

void write_rules(ModelOptions& options, const RuleKind& kind, const std::vector<ScopeRule>& rules) {
  OptionTexts texts;
  for (const ScopeRule& rule : rules) texts.push_back(cat(rule.glob, '=', rule.value));
  option_with(kind.key).field.set(options, texts);
}

void set_rule(ModelOptions& options, const RuleKind& kind, const ScopeRule& rule) {
  std::vector<ScopeRule> rules = rules_without(options, kind, rule.glob);
  if (!rule.glob.empty()) {
    rules.push_back(rule);
  } else if (!kind.default_key.empty()) {
    option_with(kind.default_key).field.set(options, {rule.value});
  } else if (rule.value != kind.implied_value) {
    rules.insert(rules.begin(), rule);
  }
  write_rules(options, kind, rules);
}

void remove_rules(ModelOptions& options, const std::string& glob) {
  for (const RuleKind& kind : rule_kinds()) write_rules(options, kind, rules_without(options, kind, glob));
}

std::optional<std::string> find_rule(const ModelOptions& options, const RuleKind& kind,
                                     const std::string& glob) {
  if (glob.empty() && !kind.default_key.empty()) return default_of(options, kind).front();
  const std::vector<ScopeRule> rules = kind.read(options);
  const auto last = std::ranges::find(rules.rbegin(), rules.rend(), glob, &ScopeRule::glob);
  return last == rules.rend() ? std::nullopt : std::optional(last->value);
}

void add_typed_rule(ModelOptions& options, const std::string& text, std::span<const BackendInfo> backends) {
  std::vector<std::string> refusals;
  for (const RuleKind& kind : rule_kinds()) {
    try {
      return set_rule(options, kind, parse_rule(kind, without_padding(text), backends));
    } catch (const Error& error) {
      refusals.emplace_back(error.what());
    }
  }
  fail(join(refusals, " "));
}

void switch_pass(ModelOptions& options, const std::string& pass, bool on) {
  std::erase(options.disabled_passes, pass);
  if (!on) options.disabled_passes.push_back(pass);
}

std::vector<std::string> scope_rule_texts(const ModelOptions& options) {
  std::vector<std::string> texts;
  for (const RuleKind& kind : rule_kinds()) {
    if (default_of(options, kind) != default_of({}, kind)) texts.push_back(default_of(options, kind).front());
    for (std::string& text : option_with(kind.key).field.get(options)) texts.push_back(std::move(text));
  }
  return texts;
}

ColourBy colouring_after(const ModelOptions& before, const ModelOptions& after, ColourBy current) {
  const bool shows_places = current == ColourBy::Device || current == ColourBy::Backend;
  std::optional<ColourBy> wanted;
  for (const RuleKind& kind : rule_kinds()) {
    if (kind.read(before) == kind.read(after) && default_of(before, kind) == default_of(after, kind))
      continue;
    if (kind.colouring == (shows_places ? ColourBy::Placement : current)) return current;
    if (!wanted) wanted = kind.colouring;
  }
  return wanted.value_or(current);
}

std::vector<std::string> changed_globs(const ModelOptions& before, const ModelOptions& after) {
  std::vector<std::string> globs;
  const auto add_missing = [&](const std::vector<ScopeRule>& rules, const std::vector<ScopeRule>& others) {
    for (const ScopeRule& rule : rules) {
      if (!rule.glob.empty() && std::ranges::count(others, rule) == 0) globs.push_back(rule.glob);
    }
  };
  for (const RuleKind& kind : rule_kinds()) {
    add_missing(kind.read(after), kind.read(before));
    add_missing(kind.read(before), kind.read(after));
  }
  return globs;
}

std::vector<std::string> globs_of(const Origins& origins, const Selection& selection,
                                  const StageIndex* stage) {
  if (const StageIndex::Entry* focus = stage != nullptr ? selection.focused_in(*stage) : nullptr) {
    return {origins.scope_path(focus->node->home())};
  }
  std::vector<std::string> globs;
  const auto add = [&](ScopeId scope) {
    if (std::ranges::count(globs, origins[scope].path) == 0) globs.push_back(origins[scope].path);
  };
  for (const ScopeId scope : selection.scopes) add(scope);
  for (const CallId call : selection.calls) add(origins[call].scope);
  for (const SpanId span : selection.spans) add(origins[span].scope);
  return globs;
}

RuleHistory RuleHistory::changed(ModelOptions options) const {
  RuleHistory next = *this;
  next.states_.resize(++next.position_);
  next.states_.push_back(std::move(options));
  return next;
}

RuleHistory RuleHistory::undone() const {
  RuleHistory next = *this;
  if (can_undo()) --next.position_;
  return next;
}

RuleHistory RuleHistory::redone() const {
  RuleHistory next = *this;
  if (can_redo()) ++next.position_;
  return next;
}

}  // namespace spanlight::ui
