#include "ui/logic/search.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/ops/precisions.h"
#include "core/support/text.h"
#include "ui/logic/statistics.h"

namespace spanlight::ui {
namespace {

enum class Field : uint8_t { Scope, Class, Op, Source, Shape, DType, Device, Backend, Precision, Kernel };

constexpr std::array<std::pair<std::string_view, Field>, 11> kFields{{{"scope:", Field::Scope},
                                                                      {"layer:", Field::Scope},
                                                                      {"class:", Field::Class},
                                                                      {"op:", Field::Op},
                                                                      {"source:", Field::Source},
                                                                      {"shape:", Field::Shape},
                                                                      {"dtype:", Field::DType},
                                                                      {"device:", Field::Device},
                                                                      {"backend:", Field::Backend},
                                                                      {"precision:", Field::Precision},
                                                                      {"kernel:", Field::Kernel}}};

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

/// `1x3x224`, from that, `1×3×224` or `[1,3,224]`. Absent where the text is no shape.
std::optional<std::string> as_shape(std::string text) {
  constexpr std::string_view kTimes = "×";
  for (size_t at = 0; (at = text.find(kTimes, at)) != std::string::npos;)
    text.replace(at, kTimes.size(), "x");
  std::ranges::replace(text, ',', 'x');
  std::erase_if(text, [](char letter) { return std::string_view("[]()").find(letter) != std::string::npos; });
  const bool is_shape = text == "scalar" || text.find_first_not_of("0123456789x*?") == std::string::npos;
  return is_shape ? std::optional(text.empty() ? "scalar" : text) : std::nullopt;
}

std::string spelled(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) {
    if (!text.empty()) text += 'x';
    text += size == kUnknownDim ? "?" : std::to_string(size);
  }
  return text.empty() ? "scalar" : text;
}

/// One word of a query.
class Term {
 public:
  Term(const Origins& origins, std::string word) : origins_(origins), pattern_(std::move(word)) {
    for (const auto& [prefix, field] : kFields) {
      if (field_ || !pattern_.starts_with(prefix)) continue;
      field_ = field;
      pattern_.erase(0, prefix.size());
    }
    // A field that is still being typed rules nothing out.
    if (pattern_.empty()) pattern_ = "*";
    is_glob_ = field_ || pattern_.find_first_of("*?") != std::string::npos;
    shape_ = as_shape(pattern_);
    const std::string below = "*." + pattern_;
    for (const Scope& scope : origins.scopes()) {
      const bool by_path = !scope.path.empty() &&
                           (matches(Field::Scope, scope.path) ||
                            (is_glob_ && asks(Field::Scope) && matches_glob(below, lowered(scope.path))));
      const bool by_parent = !layers_.empty() && layers_[scope.parent.value];
      // The model's own class would cover every layer.
      layers_.push_back(by_path || by_parent ||
                        (!layers_.empty() && matches(Field::Class, scope.class_name)));
    }
  }

  /// The layer matches, or one around it does.
  bool covers(ScopeId scope) const { return layers_[scope.value]; }

  bool covers_layer_of(const Node& node) const {
    return std::ranges::any_of(node.spans, [&](SpanId span) { return covers(origins_[span].scope); });
  }

  bool describes(const StageIndex& stage, const StageIndex::Entry& entry) const {
    const Node& node = *entry.node;
    if (asks(Field::Op) && matches_op(Field::Op, node.label())) return true;
    if (std::ranges::any_of(node.results, [&](const Result& result) { return describes(result); }))
      return true;
    const auto is_source = [&](SpanId span) { return matches_op(Field::Source, origins_[span].source); };
    if (asks(Field::Source) && std::ranges::any_of(node.spans, is_source)) return true;
    if (field_ == Field::Kernel) return entry.group != nullptr && matches(Field::Kernel, entry.group->name);
    if (stage.is_source() || !entry.is_op) return false;
    if (asks(Field::Precision) && matches_glob(pattern_, precision_of(*entry.graph, node))) return true;
    const std::string device = to_string(node.device);
    return matches(Field::Device, device) || matches(Field::Device, device.substr(0, device.find(':'))) ||
           matches(Field::Backend, to_string(node.backend));
  }

 private:
  bool asks(Field field) const { return !field_ || field_ == field; }

  bool matches(Field field, std::string_view text) const {
    if (!asks(field) || text.empty()) return false;
    const std::string lower = lowered(text);
    return is_glob_ ? matches_glob(pattern_, lower) : lower.find(pattern_) != std::string::npos;
  }

  /// `aten::add_12` also goes by `add_12`, `aten::add` and `add`.
  bool matches_op(Field field, std::string_view name) const {
    if (!is_glob_) return matches(field, name);
    return std::ranges::any_of(std::array{name, without_number(name)}, [&](auto form) {
      return matches(field, form) || matches(field, form.substr(form.rfind(':') + 1));
    });
  }

  bool describes(const Result& result) const {
    if (result.labels.size() == 1 && result.labels.front() == "unknown") return false;
    if (shape_ && asks(Field::Shape)) {
      // A bare 64 is a whole axis, not a part of 640.
      const std::string shape = spelled(result.type.shape);
      if (is_glob_ ? matches_glob(*shape_, shape)
                   : cat('x', shape, 'x').find(cat('x', *shape_, 'x')) != std::string::npos)
        return true;
    }
    return asks(Field::DType) && (matches_glob(pattern_, to_string(result.type.dtype)) ||
                                  matches_glob(pattern_, torch_name(result.type.dtype)));
  }

  const Origins& origins_;
  std::string pattern_;
  /// Absent for a bare word.
  std::optional<Field> field_;
  bool is_glob_ = false;
  std::optional<std::string> shape_;
  /// By ScopeId.
  std::vector<bool> layers_;
};

/// Splits at spaces, but not within the brackets of `[1, 3, 224]`.
std::vector<std::string> words_of(std::string_view query) {
  std::vector<std::string> words(1);
  bool is_in_brackets = false;
  for (const char letter : lowered(query)) {
    if (letter == '[' || letter == '(') is_in_brackets = true;
    if (letter == ']' || letter == ')') is_in_brackets = false;
    if (letter != ' ' && letter != '\t') {
      words.back() += letter;
    } else if (!is_in_brackets) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

bool is_found(const StageIndex& stage, const StageIndex::Entry& entry, const std::vector<Term>& terms) {
  if (!entry.is_op && entry.node->attributes.find("name") == nullptr) return false;
  bool by_itself = false;
  for (const Term& term : terms) {
    if (term.describes(stage, entry)) {
      by_itself = true;
    } else if (!term.covers_layer_of(*entry.node)) {
      return false;
    }
  }
  return by_itself;
}

}  // namespace

std::vector<Match> search(const Origins& origins, const StageIndex* stage, std::string_view query) {
  std::vector<Term> terms;
  for (std::string& word : words_of(query)) terms.emplace_back(origins, std::move(word));
  std::vector<Match> matches;
  if (terms.empty()) return matches;
  const auto is_covered = [&](ScopeId scope) {
    return std::ranges::all_of(terms, [&](const Term& term) { return term.covers(scope); });
  };
  for (ScopeId scope{1}; scope.value < origins.scopes().size(); ++scope.value) {
    if (is_covered(scope) && !is_covered(origins[scope].parent)) matches.push_back({scope});
  }
  // In the order they run, with those that never do at the end.
  const std::vector<uint32_t> order = running_order(origins);
  std::ranges::stable_sort(matches, {}, [&](const Match& match) { return order[match.scope.value]; });
  if (stage == nullptr) return matches;
  for (const bool ops : {true, false}) {
    for (const StageIndex::Entry& entry : stage->entries()) {
      if (entry.is_op == ops && is_found(*stage, entry, terms))
        matches.push_back({origins[entry.home].scope, &entry});
    }
  }
  return matches;
}

Selection selection_of(const StageIndex* stage, std::span<const Match> matches) {
  if (matches.size() == 1 && matches.front().entry != nullptr)
    return Selection::of(*stage, *matches.front().entry->node);
  Selection selection;
  for (const Match& match : matches) {
    if (match.entry == nullptr) {
      selection.scopes.push_back(match.scope);
    } else {
      selection.spans.insert(selection.spans.end(), match.entry->node->spans.begin(),
                             match.entry->node->spans.end());
    }
  }
  std::ranges::sort(selection.spans);
  selection.spans.erase(std::ranges::unique(selection.spans).begin(), selection.spans.end());
  return selection;
}

std::vector<const StageIndex::Entry*> neighbours(const StageIndex& stage, const Selection& selection,
                                                 const Coverage& coverage, Side side) {
  const StageIndex::Entry* focus = selection.focused_in(stage);
  const std::vector<const StageIndex::Entry*> inside =
      focus != nullptr ? std::vector{focus} : coverage.entries_in(stage);
  std::vector<bool> is_taken(stage.entries().size());
  for (const StageIndex::Entry* entry : inside) is_taken[stage.position(*entry)] = true;
  std::vector<const StageIndex::Entry*> found;
  for (const StageIndex::Entry* entry : inside) {
    for (const uint32_t next : side == Side::Producers ? stage.producers(*entry) : stage.readers(*entry)) {
      if (is_taken[next] || stage.entries()[next].node->is("constant")) continue;
      is_taken[next] = true;
      found.push_back(&stage.entries()[next]);
    }
  }
  return found;
}

}  // namespace spanlight::ui
