// What the window makes of a diff's rows: how they meet the selections of both models, and their colours.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/protocol/diff.h"
#include "ui/logic/overlay.h"
#include "ui/logic/selection.h"

namespace spanlight::ui {

/// One of the two models of a diff. A is the open one.
enum class DiffSide : uint8_t { A, B };

/// `added`, `other ops`, and the colour that every view gives that change.
Category category_of(LayerChange change);

/// It refers to the report, which has its `models`.
class DiffRows {
 public:
  explicit DiffRows(const DiffReport& report);

  /// The rows of the selection's layers, or of the nearest around them that have one. In ascending order.
  std::vector<uint32_t> rows_of(DiffSide side, const Selection& selection) const;
  /// Those of the rows' layers that this side has.
  Selection selection_of(DiffSide side, const std::vector<uint32_t>& rows) const;
  /// What a selection on one side is on the other. An op beside other layers leads to the ops beside those.
  Selection carried_over(DiffSide from, const Selection& selection) const;

  /// The layer to look at first: where the values part, or else the first that differs.
  std::optional<uint32_t> first_suspect() const;
  /// The layers within a row that differ.
  int changes_within(uint32_t row) const { return changes_within_[row]; }
  Overlay overlay(DiffSide side) const;

 private:
  const Origins& origins(DiffSide side) const {
    return report_.models[static_cast<size_t>(side)].info.origins;
  }
  const std::optional<LayerSide>& layer(DiffSide side, uint32_t row) const {
    return side == DiffSide::A ? report_.layers[row].a : report_.layers[row].b;
  }
  uint32_t row_of(DiffSide side, ScopeId scope) const {
    return rows_[static_cast<size_t>(side)][scope.value];
  }

  const DiffReport& report_;
  /// By side and scope.
  std::array<std::vector<uint32_t>, 2> rows_;
  std::vector<int> changes_within_;
};

}  // namespace spanlight::ui
