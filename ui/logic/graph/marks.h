// What is painted onto the items of a graph without moving them: colour, time, error and highlight.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ui/logic/deviation.h"
#include "ui/logic/graph/box_tree.h"
#include "ui/logic/overlay.h"

namespace spanlight {
struct TorchTimes;
}  // namespace spanlight

namespace spanlight::ui {

/// A box has the sums of what it holds.
struct ItemMarks {
  /// Ops of each hue or, while the colour is by precision, their arithmetic.
  std::array<int64_t, kHueCount> hues{};
  double milliseconds = 0;
  /// Whether that rests on a share of a kernel.
  bool is_estimate = false;
  /// The worst, while the colour is by error.
  const Comparison* comparison = nullptr;
  /// The highest, while an overlay gives the colour.
  const OverlayMark* overlay_mark = nullptr;
  /// PyTorch's, while that gives the colour. 0 where the item is only a part of what PyTorch timed.
  double torch_ms = 0;
  bool is_torch_estimate = false;
};

struct Marks {
  /// By ItemId.
  std::vector<ItemMarks> items;
  /// By ItemId, the selected nodes within, and the parent as in the tree. They stand apart so that a new
  /// selection reads little memory.
  std::vector<int> highlighted;
  std::vector<ItemId> parents;
  /// The categories that occur, by name.
  std::map<std::string, Hue> legend;
  /// Of the stage, in sight or not.
  double slowest_op = 0;
  Coverage coverage;
  const Node* focus = nullptr;
  ColourBy colouring = ColourBy::OpClass;
  PlacementHues placement_hues;
  /// Null unless it gives the colour.
  std::shared_ptr<const Overlay> overlay;

  Marks() = default;
  /// The pointers may be null. `verification` must outlive the marks.
  Marks(const BoxTree& tree, const Selection& selection, ColourBy colour_by, const Timings* timings,
        const VerifyReport* verification = nullptr, const PlacementHues& hues = {},
        std::shared_ptr<const Overlay> painted = {});
  /// Changes the highlight alone, which is much quicker than new marks.
  void select(const BoxTree& tree, const Selection& selection, Coverage covered);
  void add_torch_times(const BoxTree& tree, const TorchTimes& torch);
  bool by_error() const { return colouring == ColourBy::Error; }
  bool by_torch_time() const { return colouring == ColourBy::TorchTime; }
  /// By either's time, which `heat_ms` then gives.
  bool by_time() const { return colouring == ColourBy::Time || by_torch_time(); }
  double heat_ms(ItemId id) const { return by_torch_time() ? items[id].torch_ms : items[id].milliseconds; }
};

}  // namespace spanlight::ui
