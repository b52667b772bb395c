#include "ui/logic/deviation.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "core/protocol/reports.h"
#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr double kNearTolerance = 0.5;

double share_of_tolerance(const Comparison& comparison) {
  return comparison.tolerance > 0 ? comparison.error / comparison.tolerance : comparison.error;
}

/// Under other rules a kernel of the same name may hold other nodes.
bool is_about(const Comparison& kernel, const StageIndex::Entry& entry) {
  return entry.group != nullptr && entry.group->name == kernel.name && entry.group->nodes == kernel.nodes;
}

}  // namespace

Grade grade_of(const Comparison* comparison) {
  if (comparison == nullptr || comparison->verdict == Verdict::NoCounterpart) return Grade::Unchecked;
  if (comparison->nans > 0 || comparison->infinities > 0) return Grade::NotFinite;
  switch (comparison->verdict) {
    case Verdict::Matches:
      return share_of_tolerance(*comparison) > kNearTolerance ? Grade::NearTolerance : Grade::Matches;
    case Verdict::Diverges:
      return Grade::Diverges;
    case Verdict::NotComparable:
      return Grade::NotComparable;
    case Verdict::NoCounterpart:
      break;
  }
  return Grade::Unchecked;
}

Category category_of(Grade grade) {
  switch (grade) {
    case Grade::Matches:
      return {"matches", Hue::Blue};
    case Grade::NearTolerance:
      return {"matches, above half of the tolerance", Hue::Yellow};
    case Grade::NotComparable:
      return {"not comparable", Hue::Grey};
    case Grade::Diverges:
      return {"diverges", Hue::Vermilion};
    case Grade::NotFinite:
      return {"NaN or infinity", Hue::Purple};
    case Grade::Unchecked:
      break;
  }
  return {};
}

std::string error_text(double error) { return number_text(error, 2); }

std::string badge_text(const Comparison* comparison) {
  switch (grade_of(comparison)) {
    case Grade::Matches:
    case Grade::NearTolerance:
      return comparison->error == 0 ? "exact" : "error " + error_text(comparison->error);
    case Grade::Diverges:
      return "diverges by " + error_text(comparison->error);
    case Grade::NotFinite:
      return cat(comparison->nans > 0 ? "NaN" : "infinite",
                 comparison->verdict == Verdict::Matches ? ", as in LibTorch" : "");
    case Grade::NotComparable:
      return "not comparable";
    case Grade::Unchecked:
      break;
  }
  return {};
}

const Comparison* worse(const Comparison* left, const Comparison* right) {
  if (left == nullptr || right == nullptr) return left == nullptr ? right : left;
  const auto rank = [](const Comparison* one) {
    // A NaN that LibTorch makes too must not hide a divergence.
    return std::tuple(one->verdict == Verdict::Diverges, grade_of(one), share_of_tolerance(*one));
  };
  return rank(right) > rank(left) ? right : left;
}

std::vector<const Comparison*> comparisons_by_entry(const VerifyReport& report, const StageIndex& stage) {
  std::unordered_map<std::string_view, const Comparison*> by_name;
  std::unordered_map<SpanId, const Comparison*> by_span;
  for (const Comparison& kernel : report.kernels) {
    by_name.emplace(kernel.name, &kernel);
    for (const SpanId span : kernel.spans) by_span[span] = worse(by_span[span], &kernel);
  }
  std::vector<const Comparison*> found;
  for (const StageIndex::Entry& entry : stage.entries()) {
    const Comparison* own = entry.group != nullptr ? by_name[entry.group->name] : nullptr;
    if (own == nullptr || !is_about(*own, entry)) own = entry.is_op ? by_span[entry.home] : nullptr;
    found.push_back(own);
  }
  return found;
}

const Comparison* comparison_of(const VerifyReport& report, const StageIndex::Entry& entry) {
  const Comparison* worst = nullptr;
  for (const Comparison& kernel : report.kernels) {
    if (is_about(kernel, entry)) return &kernel;
    if (entry.is_op && std::ranges::count(kernel.spans, entry.home) > 0) worst = worse(worst, &kernel);
  }
  return worst;
}

const Comparison* worst_comparison(const VerifyReport& report, const Coverage& coverage) {
  const Comparison* worst = nullptr;
  for (const Comparison& kernel : report.kernels) {
    if (coverage.covers_any(kernel.spans)) worst = worse(worst, &kernel);
  }
  return worst;
}

}  // namespace spanlight::ui
