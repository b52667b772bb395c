// The merged tree of a diff, as rows for a tree view.
#pragma once

#include <QAbstractItemModel>
#include <memory>
#include <optional>
#include <vector>

#include "ui/logic/diff_rows.h"

namespace spanlight::ui {

/// An index's `internalId` is its row among the report's layers.
class DiffTreeModel final : public QAbstractItemModel {
 public:
  enum Column : uint8_t { kLayer, kChange, kDetail, kValues, kTimeA, kTimeB, kVerdict, kColumnCount };

  /// The report may be null. With `only_changes`, a layer is listed where it differs or the values part, or
  /// where it holds such a layer.
  void set_report(std::shared_ptr<const DiffReport> report, bool only_changes);
  /// Of the row, or where that is not listed, of the nearest around it.
  QModelIndex index_of(uint32_t layer) const;
  bool lists(uint32_t layer) const { return positions_[layer].has_value(); }

  QModelIndex index(int row, int column, const QModelIndex& parent) const override;
  QModelIndex parent(const QModelIndex& index) const override;
  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& /*parent*/) const override { return kColumnCount; }
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  bool is_parting(uint32_t layer) const { return report_->run && report_->run->first_parting == layer; }
  std::string name_text(uint32_t layer) const;
  std::string change_text(uint32_t layer) const;
  std::string text(uint32_t layer, int column) const;
  std::string tooltip(uint32_t layer, int column) const;
  QVariant colour(uint32_t layer, int column) const;

  std::shared_ptr<const DiffReport> report_;
  std::optional<DiffRows> rows_;
  /// By layer: those of its children that are listed, and its own position among its parent's.
  std::vector<std::vector<uint32_t>> children_;
  std::vector<std::optional<int>> positions_;
};

}  // namespace spanlight::ui
