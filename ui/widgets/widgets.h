// Small parts that several panels use.
#pragma once

#include <QLabel>
#include <QSortFilterProxyModel>
#include <QStyledItemDelegate>
#include <QTableView>
#include <map>

#include "ui/models/table_model.h"
#include "ui/state/document.h"
#include "ui/style/typeface.h"

namespace spanlight::ui {

/// A label that never takes its text for HTML. `look` is a property that resources/themes/window.qss knows.
QLabel* plain_label(const QString& text = {}, const char* look = nullptr);

/// Draws a cell with the note, bar and marks of ui/models/roles.h.
class CellDelegate final : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;
  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;

 private:
  /// Draws one line, shortened to fit, and returns the width that it would have in full.
  int draw_line(QPainter& painter, const QFont& font, const QRect& room, const QString& text,
                Qt::Alignment alignment, Qt::TextElideMode mode) const;
  void draw_note(QPainter& painter, const QRect& room, const QString& note) const;

  mutable std::map<QFont, Typeface> typefaces_;
};

/// A sortable table in which picking a row selects, and the rows of the selection are highlighted.
class LinkedTable final : public QTableView {
 public:
  explicit LinkedTable(Document& document);
  void set_table(Table table);

 private:
  void pick(const QModelIndex& index);
  void follow_selection(const QObject* picker);
  void keyPressEvent(QKeyEvent* event) override;

  Document& document_;
  TableModel rows_;
  QSortFilterProxyModel sorted_;
};

}  // namespace spanlight::ui
