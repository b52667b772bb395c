#include "ui/logic/problem_listing.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/support/text.h"
#include "ui/logic/charts/owned_listing.h"

namespace spanlight::ui {
namespace {

constexpr size_t kMostListedLayers = 12;

/// Without repeats.
std::vector<std::string> layer_names(const ProblemGroup& group, const Origins& origins, SpanNaming naming) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const SpanId span : group.spans) {
    std::string name = origins.name(span, naming);
    if (seen.insert(name).second) names.push_back(std::move(name));
  }
  return names;
}

/// `layers.*.dropout`, where the names differ only in numbers. Otherwise empty.
std::string shared_pattern(const std::vector<std::string>& names) {
  const auto is_number = [](const std::string& segment) {
    return segment.find_first_not_of("0123456789") == std::string::npos;
  };
  const std::vector<std::string> first = split(names.front(), '.');
  std::vector<std::string> pattern = first;
  for (const std::string& name : names) {
    const std::vector<std::string> segments = split(name, '.');
    if (segments.size() != first.size()) return {};
    for (size_t index = 0; index < segments.size(); ++index) {
      if (segments[index] == first[index]) continue;
      if (!is_number(segments[index]) || !is_number(first[index])) return {};
      pattern[index] = "*";
    }
  }
  return join(pattern, ".");
}

std::string layers_text(const std::vector<std::string>& names) {
  if (names.empty()) return "model";
  const std::string pattern = shared_pattern(names);
  return pattern.empty() ? cat(names.front(), " and ", names.size() - 1, " more") : pattern;
}

std::string tooltip_of(const ProblemGroup& group, std::vector<std::string> names) {
  if (const size_t count = names.size(); count > kMostListedLayers) {
    names.resize(kMostListedLayers);
    names.push_back(cat("and ", count - kMostListedLayers, " more"));
  }
  return names.empty() ? group.message : cat(group.message, "\n\n", join(names, "\n"));
}

}  // namespace

std::vector<ProblemGroup> group_problems(const std::vector<Problem>& problems) {
  std::vector<const Problem*> sorted;
  sorted.reserve(problems.size());
  for (const Problem& problem : problems) sorted.push_back(&problem);
  std::ranges::stable_sort(sorted, {}, [](const Problem* problem) {
    return std::pair(-static_cast<int>(problem->severity), problem->span);
  });
  std::vector<ProblemGroup> groups;
  std::map<std::pair<Severity, std::string_view>, size_t> positions;
  for (const Problem* problem : sorted) {
    const auto [position, is_new] =
        positions.try_emplace({problem->severity, problem->message}, groups.size());
    if (is_new) groups.push_back({problem->severity, problem->message});
    ProblemGroup& group = groups[position->second];
    ++group.count;
    if (problem->span) group.spans.push_back(*problem->span);
  }
  return groups;
}

Listing problem_listing(const ModelInfo& model, SpanNaming naming) {
  static constexpr std::array kKinds{"Note", "Warning", "Error"};
  std::vector<OwnedRow> rows;
  std::vector<std::string> tooltips;
  for (const ProblemGroup& group : group_problems(model.problems)) {
    const auto grade = static_cast<size_t>(group.severity);
    const std::vector<std::string> names = layer_names(group, model.origins, naming);
    rows.push_back({{{kKinds.at(grade), -static_cast<double>(grade), 0, group.severity},
                     {cat(group.count), static_cast<double>(group.count)},
                     {layers_text(names)},
                     {group.message}},
                    {.spans = group.spans}});
    tooltips.push_back(tooltip_of(group, names));
  }
  Listing listing = owned_listing(
      {{"Kind", 72}, {"Count", 52, true}, {.title = "Layer", .width = 320, .is_path = true}, {"Problem"}},
      std::move(rows));
  listing.tooltip = [texts = std::move(tooltips)](ChartItem item) { return texts[item]; };
  return listing;
}

}  // namespace spanlight::ui
