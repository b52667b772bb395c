// What differs between the texts of two stages.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight::ui {

struct DiffLine {
  /// A gap stands for unchanged lines that are left out.
  enum class Kind : uint8_t { Kept, Removed, Added, Gap };
  Kind kind = Kind::Kept;
  std::string text;
  /// In the earlier graph for a removed line, and otherwise in the later. Null where the line has none.
  const Node* node = nullptr;
};

/// Pairs lines by their nodes' ids, in linear time. A node that merely reads another's replacement counts as
/// kept. Empty where nothing differs.
std::vector<DiffLine> diff_stages(const Graph& before, const Graph& after, const Origins& origins,
                                  SpanNaming naming);

}  // namespace spanlight::ui
