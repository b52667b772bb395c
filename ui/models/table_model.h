// A listing as a read-only item model that sorts itself and highlights the selected rows.
#pragma once

#include <QAbstractTableModel>
#include <optional>
#include <vector>

#include "ui/logic/charts/listing.h"

namespace spanlight::ui {

class TableModel final : public QAbstractTableModel {
 public:
  /// The sorting stays.
  void set_listing(Listing listing);
  const Listing& listing() const { return listing_; }
  /// These two signal no change, which would cost time for every row. The view repaints itself.
  void highlight(const Selection& selection, const Coverage& coverage);
  void set_outdated(bool outdated) { outdated_ = outdated; }

  ChartItem item_in(int row) const { return order_.at(row); }
  bool is_highlighted(int row) const { return part_of(item_in(row)) > 0; }
  /// The first of the rows that have the most of the selection.
  std::optional<int> row_to_reveal() const;

  /// A column of -1 gives the listing's own order.
  void sort(int column, Qt::SortOrder direction) override;
  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  float part_of(ChartItem item) const { return item < parts_.size() ? parts_[item] : 0; }
  void sort_rows();

  Listing listing_;
  std::vector<ChartItem> order_;
  int sorted_by_ = -1;
  Qt::SortOrder direction_ = Qt::AscendingOrder;
  Parts parts_;
  bool outdated_ = false;
};

}  // namespace spanlight::ui
