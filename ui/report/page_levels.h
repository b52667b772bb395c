// The layouts of a page. Its script lays nothing out, so each level of detail is arranged in advance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ui/logic/graph/scene.h"

namespace spanlight::ui {

struct PageLevels {
  /// From all boxes closed to all open. What is open in one is open in the next.
  std::vector<Scene> scenes;
  /// The one that the page starts with.
  size_t first = 0;
  /// By ItemId, the first scene in which it is open. Absent where it is in none.
  std::vector<std::optional<size_t>> opens_at;
  /// By ItemId, whether any scene has it.
  std::vector<bool> is_shown;
  /// Whether the finest levels are left out, for their size.
  bool is_cut_short = false;
};

PageLevels arrange_levels(const std::shared_ptr<const BoxTree>& tree,
                          const std::optional<std::vector<std::string>>& open_scopes, Measures& measures);

}  // namespace spanlight::ui
