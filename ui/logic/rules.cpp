#include "ui/logic/rules.h"

#include <algorithm>

#include "core/support/error.h"

namespace spanlight::ui {
namespace {

std::string glob_of(const std::string& rule) {
  const size_t equals = rule.rfind('=');
  return equals == std::string::npos ? "" : rule.substr(0, equals);
}

std::string value_of(const std::string& rule) { return rule.substr(rule.rfind('=') + 1); }

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') - first + 1);
}

}  // namespace

Rules Rules::of(const ModelOptions& options) {
  return {options.device, options.placements, options.offloads, options.optimization,
          options.disabled_passes};
}

ModelOptions Rules::applied_to(ModelOptions options) const {
  options.device = device;
  options.placements = placements;
  options.offloads = offloads;
  options.optimization = optimization;
  options.disabled_passes = disabled_passes;
  return options;
}

void Rules::set(RuleKind kind, const std::string& glob, const std::string& value) {
  std::erase_if(list(kind), [&](const std::string& rule) { return glob_of(rule) == glob; });
  if (!glob.empty()) {
    list(kind).push_back(cat(glob, '=', value));
  } else if (kind == RuleKind::Device) {
    device = value;
  } else if (value != to_string(kNative)) {
    offloads.insert(offloads.begin(), value);
  }
}

void Rules::remove(const std::string& glob) {
  for (const RuleKind kind : {RuleKind::Device, RuleKind::Backend}) {
    std::erase_if(list(kind), [&](const std::string& rule) { return glob_of(rule) == glob; });
  }
}

std::optional<std::string> Rules::find(RuleKind kind, const std::string& glob) const {
  if (glob.empty() && kind == RuleKind::Device) return device;
  const auto rule = std::ranges::find(list(kind).rbegin(), list(kind).rend(), glob, glob_of);
  return rule == list(kind).rend() ? std::nullopt : std::optional(value_of(*rule));
}

void Rules::add_typed(const std::string& text) {
  const std::string glob = trimmed(glob_of(text));
  const std::string value = trimmed(value_of(text));
  std::string as_backend;
  try {
    return set(RuleKind::Backend, glob, to_string(parse_backend(value)));
  } catch (const Error& error) {
    as_backend = error.what();
  }
  try {
    parse_device(value);
  } catch (const Error& error) {
    fail(error.what(), ' ', as_backend);
  }
  set(RuleKind::Device, glob, value);
}

void Rules::switch_pass(const std::string& pass, bool on) {
  std::erase(disabled_passes, pass);
  if (!on) disabled_passes.push_back(pass);
}

bool Rules::places_like(const Rules& other) const {
  return device == other.device && placements == other.placements && offloads == other.offloads;
}

std::vector<std::string> globs_of(const Origins& origins, const Selection& selection, const Stage* stage) {
  if (const Stage::Entry* focus = stage != nullptr ? selection.focused_in(*stage) : nullptr) {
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

RuleHistory RuleHistory::changed(Rules rules) const {
  RuleHistory next = *this;
  next.states_.resize(++next.position_);
  next.states_.push_back(std::move(rules));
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
