// Tells which ops only look at their operand in another way, and so are marks on an edge and not cards.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ui/logic/stage_index.h"

namespace spanlight::ui {

enum class ViewKind : uint8_t { Reshape, Transpose, Slice, Broadcast };

/// Absent also for a view that is a kernel of its own, since that copies and takes time.
std::optional<ViewKind> view_kind(const StageIndex& stage, const StageIndex::Entry& entry);

std::string_view view_name(ViewKind kind);
/// What its mark shows.
std::string_view view_letter(ViewKind kind);

}  // namespace spanlight::ui
