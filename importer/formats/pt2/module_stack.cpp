#include "importer/formats/pt2/module_stack.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "importer/formats/model_builder.h"
#include "importer/limits.h"

namespace spanlight::formats {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// The path in `key,path`. Both may hold commas: within a layer's name, or between an expression's brackets.
std::string path_after_key(std::string_view text, const Origins& origins) {
  size_t start = kNowhere;
  int depth = 0;
  for (size_t index = 0; index < text.size(); ++index) {
    if (text[index] == '(') ++depth;
    if (text[index] == ')') --depth;
    if (text[index] != ',') continue;
    if (origins.find_scope(text.substr(index + 1))) return std::string(text.substr(index + 1));
    if (depth <= 0 && start == kNowhere) start = index + 1;
  }
  return start == kNowhere ? "" : module_path(text.substr(start));
}

std::optional<int> leading_number(std::string_view text) {
  int number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

}  // namespace

std::string module_path(std::string_view expression) {
  constexpr std::string_view kPunctuation = ".[]()'\", ";
  std::vector<std::string> segments;
  // A slice of a ModuleList numbers its `_modules` from 0 again.
  int slice_start = 0;
  bool renumbered = false;
  while (!expression.empty()) {
    const std::string_view word = expression.substr(0, expression.find_first_of(kPunctuation));
    size_t length = word.size();
    if (expression.starts_with("slice(")) {
      slice_start = std::max(leading_number(expression.substr(6)).value_or(0), 0);
      length = expression.find(')');
    } else if (segments.empty() && expression.starts_with("L[")) {
      length = expression.find(']');
    } else if (word == "_modules") {
      renumbered = slice_start > 0;
    } else if (!word.empty() && !expression.starts_with("getattr(")) {
      const auto number = renumbered ? leading_number(word) : std::nullopt;
      segments.push_back(number ? cat(int64_t{*number} + slice_start) : std::string(word));
      slice_start = 0;
      renumbered = false;
    }
    expression = length >= expression.size() ? "" : expression.substr(length + 1);
  }
  return join(segments, ".");
}

std::optional<CallId> ModuleStacks::innermost_call(std::string_view stack) {
  if (stack.empty() || stack.starts_with("_empty_nn_module_stack")) return std::nullopt;
  CallId call = kRootCall;
  for (size_t depth = 0, start = 0; start <= stack.size(); ++depth) {
    limits::kNesting.check(depth + 1);
    const std::string_view frame = stack.substr(start, stack.find(';', start) - start);
    start += frame.size() + 1;
    if (depth == last_frames_.size() || last_frames_[depth].first != frame) {
      std::pair key(call, std::string(frame));
      auto known = calls_.find(key);
      if (known == calls_.end()) known = calls_.emplace(std::move(key), enter(call, frame)).first;
      last_frames_.resize(depth);
      last_frames_.emplace_back(known->first.second, known->second);
    }
    call = last_frames_[depth].second;
  }
  return call;
}

CallId ModuleStacks::enter(CallId caller, std::string_view frame) {
  limits::kNameLength.check(frame.size());
  const size_t last = frame.rfind(',');
  if (last == kNowhere) return caller;
  const std::string_view qualified_class = frame.substr(last + 1);
  const ScopeId scope = add_checked_scope(origins_, path_after_key(frame.substr(0, last), origins_));
  if (origins_[scope].class_name.empty()) {
    origins_.set_class_name(scope, std::string(qualified_class.substr(qualified_class.rfind('.') + 1)));
  }
  if (scope == kRootScope || scope == origins_[caller].scope) return caller;
  return origins_.add_call(scope, caller);
}

}  // namespace spanlight::formats
