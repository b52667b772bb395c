#include "ui/logic/precisions.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/ops/precisions.h"
#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

using Work = std::pair<std::string, int64_t>;

/// Yellow is left for the conversions, and orange, which is nearest to it, for a precision that has none.
/// TF32 has the digits of float16, and its hue.
constexpr std::array<std::pair<std::string_view, Hue>, 7> kHues{{{kPlainPrecision, Hue::Blue},
                                                                 {"bfloat16", Hue::Purple},
                                                                 {"float16", Hue::Vermilion},
                                                                 {"int8", Hue::Green},
                                                                 {"w8", Hue::Sky},
                                                                 {"w4", Hue::Orange},
                                                                 {"tf32", Hue::Vermilion}}};

std::vector<Work> most_work_first(const Tally& tally) {
  std::vector<Work> works(tally.products.begin(), tally.products.end());
  std::ranges::stable_sort(works, std::greater(), &Work::second);
  return works;
}

}  // namespace

Hue precision_hue(std::string_view precision) {
  const auto* found = std::ranges::find(kHues, precision, &decltype(kHues)::value_type::first);
  return found == kHues.end() ? Hue::Grey : found->second;
}

bool is_notable_precision(std::string_view precision) {
  return precision == "float64" || (precision != kPlainPrecision && precision_hue(precision) != Hue::Grey);
}

std::string precision_text(const Tally& tally) {
  return tally.products.size() > 1 ? "mixed" : chief_precision(tally);
}

std::string precision_shares_text(const Tally& tally) {
  if (tally.products.size() <= 1) return chief_precision(tally);
  double total = 0;
  for (const auto& [precision, work] : tally.products) total += static_cast<double>(work);
  std::vector<std::string> shares;
  for (const auto& [precision, work] : most_work_first(tally))
    shares.push_back(cat(precision, ' ', share_text(static_cast<double>(work), total)));
  return join(shares, ", ");
}

std::string chief_precision(const Tally& tally) {
  return tally.products.empty() ? "" : most_work_first(tally).front().first;
}

std::string conversion_text(const StageIndex::Entry& entry) {
  const Node& node = *entry.node;
  if (!is_conversion(*entry.graph, node)) return {};
  return cat(torch_name(entry.graph->type(node.inputs.front()).dtype), " → ", torch_name(node.type().dtype));
}

}  // namespace spanlight::ui
