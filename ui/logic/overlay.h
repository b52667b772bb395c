// What a study of the model paints onto the graph: a colour and a badge for some of its ops.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ui/logic/colouring.h"

namespace spanlight::ui {

struct OverlayMark {
  /// Among the overlay's.
  size_t category = 0;
  std::string badge;
  /// A box shows the mark of the highest rank within it.
  double rank = 0;
  /// It marks the ops that have their home among these.
  std::vector<SpanId> spans;
  /// Where a stage has a kernel of just these nodes, its ops take this mark whatever their homes.
  std::vector<NodeId> kernel_nodes;
};

/// It is complete in itself, and so may outlast the report that it was made from.
struct Overlay {
  /// In the order of the legend.
  std::vector<Category> categories;
  /// What the legend calls the ops without a mark.
  std::string unmarked;
  std::vector<OverlayMark> marks;
  /// That of the open model, after which it is outdated. Absent where new rules do not outdate it.
  std::optional<uint64_t> revision;
};

/// Either may be null.
const OverlayMark* higher(const OverlayMark* left, const OverlayMark* right);
/// For each entry of the stage. Null where it has none.
std::vector<const OverlayMark*> marks_by_entry(const Overlay& overlay, const StageIndex& stage);

}  // namespace spanlight::ui
