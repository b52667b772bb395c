// Chooses which of the tree's columns are shown: those that have figures and fit, or that the user asked for.
#pragma once

#include <QObject>
#include <array>
#include <optional>

#include "ui/models/scope_model.h"

class QTreeView;

namespace spanlight::ui {

class ScopeColumns final : public QObject {
 public:
  /// How much a column has to tell of the open model.
  enum class Interest : uint8_t { None, Little, Usual };
  using Interests = std::array<Interest, ScopeModel::kColumnCount>;

  /// Gives the tree's heading a menu, in which each column can be turned on or off.
  explicit ScopeColumns(QTreeView& tree);

  void set_interests(const Interests& interests);
  void set_placement_width(int width);

 private:
  void fit();
  void offer_menu(QPoint position);
  void choose(int column, std::optional<bool> is_shown);
  bool eventFilter(QObject* watched, QEvent* event) override;

  QTreeView& tree_;
  Interests interests_{};
  std::array<int, ScopeModel::kColumnCount> widths_{};
  /// What the user has said of each.
  std::array<std::optional<bool>, ScopeModel::kColumnCount> choices_;
};

}  // namespace spanlight::ui
