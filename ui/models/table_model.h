// A read-only table whose rows each stand for a selection: offloads or problems.
#pragma once

#include <QAbstractTableModel>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/model.h"
#include "core/protocol/offloads.h"
#include "ui/logic/colouring.h"
#include "ui/logic/selection.h"

namespace spanlight::ui {

struct TableColumn {
  const char* title = "";
  /// 0 shares out the room that is left.
  int width = 0;
  bool is_number = false;
};

struct TableCell {
  std::string text;
  /// What it sorts by, where not by its text.
  std::optional<double> number;
  double bar = 0;
  std::optional<Severity> severity;
  /// A dot before the text.
  std::optional<Hue> mark;
};

struct TableRow {
  std::vector<TableCell> cells;
  Selection selection;
};

struct Table {
  std::vector<TableColumn> columns;
  std::vector<TableRow> rows;
};

/// How many imported ops each device and backend took, and then each of them.
Table offload_totals(const OffloadReport& report);
Table offload_table(const Origins& origins, const OffloadReport& report, SpanNaming naming);
/// The gravest first, and then by layer.
Table problem_table(const ModelInfo& model, SpanNaming naming);

class TableModel final : public QAbstractTableModel {
 public:
  void set_table(Table table);
  /// Highlights the rows with a span that is covered.
  void set_coverage(Coverage coverage);
  bool is_highlighted(int row) const { return coverage_.covers_any(table_.rows[row].selection.spans); }
  const Selection& selection_of(int row) const { return table_.rows[row].selection; }

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  QVariant alignment_of(int column) const;

  Table table_;
  Coverage coverage_;
};

}  // namespace spanlight::ui
