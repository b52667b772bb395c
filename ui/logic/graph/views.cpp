#include "ui/logic/graph/views.h"

#include <algorithm>
#include <array>
#include <utility>

namespace spanlight::ui {
namespace {

using enum ViewKind;

constexpr std::array<std::string_view, 4> kNames{"reshape", "transpose", "slice", "broadcast"};
constexpr std::string_view kLetters = "RTSB";

constexpr auto kSourceViews = std::to_array<std::pair<std::string_view, ViewKind>>({
    {"aten::view", Reshape},
    {"aten::_unsafe_view", Reshape},
    {"aten::reshape", Reshape},
    {"aten::flatten", Reshape},
    {"aten::unflatten", Reshape},
    {"aten::squeeze", Reshape},
    {"aten::unsqueeze", Reshape},
    {"aten::t", Transpose},
    {"aten::transpose", Transpose},
    {"aten::permute", Transpose},
    {"aten::slice", Slice},
    {"aten::select", Slice},
    {"aten::narrow", Slice},
    {"aten::expand", Broadcast},
});

}  // namespace

std::optional<ViewKind> view_kind(const StageIndex& stage, const StageIndex::Entry& entry) {
  const Node& node = *entry.node;
  if (!entry.is_op || node.results.size() != 1) return std::nullopt;
  if (stage.is_source()) {
    const auto* found =
        std::ranges::find(kSourceViews, node.label(), &decltype(kSourceViews)::value_type::first);
    return found == kSourceViews.end() ? std::nullopt : std::optional(found->second);
  }
  const auto* found = std::ranges::find(kNames, node.op_name());
  const bool is_own_kernel = entry.group != nullptr && entry.group->nodes.size() == 1;
  if (found == kNames.end() || is_own_kernel) return std::nullopt;
  return static_cast<ViewKind>(found - kNames.begin());
}

std::string_view view_name(ViewKind kind) { return kNames.at(static_cast<size_t>(kind)); }

std::string_view view_letter(ViewKind kind) { return kLetters.substr(static_cast<size_t>(kind), 1); }

}  // namespace spanlight::ui
