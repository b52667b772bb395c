// A guard is a line of Python that reaches an input through the locals of `forward`, as in
// `L['batch']['image'].size()[2] % 2 == 0`. Each such path is split into steps and matched with a leaf of the
// inputs. It is then replaced by that input's name between backticks, or by its number if it is a constant.
#include "importer/formats/pt2/guards.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "core/support/text.h"
#include "importer/formats/model_builder.h"
#include "importer/limits.h"

namespace spanlight::formats {
namespace {

/// Guards reach the arguments of `forward` through Python's locals.
constexpr std::string_view kLocals = "L[";

/// One of `['key']`, `[0]`, `.field` and `.method()`.
struct Step {
  std::string key;
  /// Where it ends in the text.
  size_t end = 0;
};

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::optional<Step> step_at(std::string_view text, size_t start) {
  const std::string_view rest = text.substr(start);
  if (rest.starts_with('.')) {
    const size_t end = std::find_if_not(rest.begin() + 1, rest.end(), is_in_word) - rest.begin();
    return Step{std::string(rest.substr(1, end - 1)),
                start + end + (rest.substr(end).starts_with("()") ? 2 : 0)};
  }
  if (!rest.starts_with('[')) return std::nullopt;
  const size_t quotes = rest.starts_with("['") || rest.starts_with("[\"") ? 1 : 0;
  const size_t closing = rest.find(cat(rest.substr(1, quotes), ']'), 1 + quotes);
  if (closing == std::string_view::npos) return std::nullopt;
  return Step{std::string(rest.substr(1 + quotes, closing - 1 - quotes)), start + closing + quotes + 1};
}

/// The steps of the path that `text` starts with.
std::vector<Step> steps_of(std::string_view text) {
  std::vector<Step> steps;
  while (std::optional<Step> step = step_at(text, steps.empty() ? 1 : steps.back().end)) {
    steps.push_back(*std::move(step));
    limits::kNesting.check(steps.size());
  }
  return steps;
}

struct Match {
  const InputLeaf* leaf = nullptr;
  /// How many steps lead to it.
  size_t steps = 0;
};

/// The one leaf that the steps after the first `taken` lead to from `path`.
std::optional<Match> follow(std::string path, const std::vector<Step>& steps, size_t taken,
                            const std::vector<InputLeaf>& leaves) {
  for (; std::ranges::count(leaves, path, &InputLeaf::path) != 1; ++taken) {
    if (taken == steps.size()) return std::nullopt;
    path = nested_name(path, steps[taken].key);
  }
  return Match{&*std::ranges::find(leaves, path, &InputLeaf::path), taken};
}

std::optional<Match> find_leaf(const std::vector<Step>& steps, const std::vector<InputLeaf>& leaves) {
  const std::string& argument = steps.at(0).key;
  if (const auto match = follow(argument, steps, 1, leaves); match || steps.size() == 1) return match;
  const std::string& member = steps[1].key;
  // A strict export counts the leaves.
  for (size_t index = 0; argument == "flat_args" && index < leaves.size(); ++index) {
    if (member == cat(index)) return Match{&leaves[index], 2};
  }
  // The signature spells `*args` as `args_0`, `args_1` and so on, and `**kwargs` as the keywords themselves.
  const bool is_named_argument = std::ranges::any_of(
      leaves, [&](const InputLeaf& leaf) { return leaf.path.starts_with(argument + '.'); });
  if (is_named_argument) return std::nullopt;
  const auto positional = follow(cat(argument, '_', member), steps, 2, leaves);
  return positional ? positional : follow(member, steps, 2, leaves);
}

std::string in_users_names(std::string_view path, const std::vector<Step>& steps,
                           const std::vector<InputLeaf>& leaves) {
  const std::optional<Match> match = find_leaf(steps, leaves);
  if (!match) return cat('`', path, '`');
  std::string_view question = path.substr(steps[match->steps - 1].end);
  if (question.empty() && match->leaf->number.is_number()) return cat('(', match->leaf->number.number(), ')');
  constexpr std::string_view kSize = ".size()";
  if (question.starts_with(kSize)) question.remove_prefix(kSize.size());
  return cat('`', match->leaf->name, question, '`');
}

}  // namespace

std::string read_guard(std::string_view code, const std::vector<InputLeaf>& leaves) {
  limits::kNameLength.check(code.size());
  std::string guard;
  for (size_t at = 0; at < code.size();) {
    const std::string_view rest = code.substr(at);
    const bool starts_path = rest.starts_with(kLocals) && (at == 0 || !is_in_word(code[at - 1]));
    const std::vector<Step> steps = starts_path ? steps_of(rest) : std::vector<Step>{};
    if (steps.empty()) {
      guard += code[at++];
    } else {
      guard += in_users_names(rest.substr(0, steps.back().end), steps, leaves);
      at += steps.back().end;
    }
  }
  return guard;
}

}  // namespace spanlight::formats
