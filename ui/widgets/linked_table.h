// A sortable table in which picking a row selects, and the rows of the selection are highlighted.
#pragma once

#include <QTableView>

#include "ui/models/table_model.h"

namespace spanlight::ui {

class SharedSelection;

/// A click or the arrow keys pick a row; a double click or Enter opens it.
class LinkedTable final : public QTableView {
  Q_OBJECT

 public:
  enum class Look : uint8_t {
    /// Its columns stretch to fit.
    Roomy,
    /// For the side of a chart: small rows, and columns that stay readable while the table scrolls.
    Compact,
  };

  LinkedTable(SharedSelection& selection, const char* name, Look look);

  /// The sorting and the columns' widths stay, so one table suits one kind of listing.
  void set_listing(Listing listing);
  void set_outdated(bool outdated);
  /// Selects what the item stands for.
  void pick(ChartItem item);

 signals:
  void opened(spanlight::ui::ChartItem item);

 private:
  void follow_selection(const QObject* picker);
  void share_spare_width();
  void keyPressEvent(QKeyEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void showEvent(QShowEvent* event) override;

  SharedSelection& selection_;
  Look look_;
  TableModel rows_;
};

}  // namespace spanlight::ui
