// A sortable table of a chart's items, which makes only the cells that are seen or sorted by.
#pragma once

#include <QTableView>
#include <functional>
#include <vector>

#include "ui/logic/charts/items.h"
#include "ui/models/table_model.h"

namespace spanlight::ui {

struct Listing {
  std::vector<TableColumn> columns;
  /// In the order that they have while no column sorts them.
  std::vector<ChartItem> rows;
  std::function<TableCell(ChartItem, int column)> cell;
  std::function<std::string(ChartItem)> tooltip;
};

/// A click or the arrow keys pick a row; a double click or Enter opens it.
class ItemTable final : public QTableView {
 public:
  ItemTable();

  std::function<void(ChartItem)> on_pick;
  std::function<void(ChartItem)> on_open;

  /// The sorting and the columns' widths stay, so one table suits one kind of listing.
  void set_listing(Listing listing);
  /// With `reveal`, it scrolls to the selection.
  void set_parts(Parts parts, bool reveal);
  void set_outdated(bool outdated);
  ChartItem item_in(int row) const;

 private:
  class Rows;

  void keyPressEvent(QKeyEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void share_spare_width();

  Rows* rows_;
};

}  // namespace spanlight::ui
