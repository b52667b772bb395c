// Small parts that know nothing of the window's state: labels, actions and the cells of lists.
#pragma once

#include <QLabel>
#include <QStyledItemDelegate>
#include <functional>
#include <map>
#include <string>

#include "ui/style/typeface.h"

namespace spanlight::ui {

template <typename Object>
Object* named(Object* object, const char* name) {
  object->setObjectName(name);
  return object;
}

/// `id` is its object name, by which code and tests find it whatever its text: `file.open`.
QAction* make_action(const QString& id, const QString& text, const QKeySequence& keys, QObject* parent,
                     std::function<void()> act);
QAction* make_separator(QObject* parent);

/// A label that never takes its text for HTML. `look` is a property that resources/themes/window.qss knows.
QLabel* plain_label(const QString& text = {}, const char* look = nullptr);

/// Stands in for a panel's content while there is none.
QLabel* message_label();

/// One line of plain text that takes the room it is given. Where that cuts it, the tooltip has it whole.
class LineLabel final : public QLabel {
 public:
  explicit LineLabel(const char* name);
  /// `explanation` follows the text in the tooltip.
  void show_text(const std::string& text, const std::string& explanation = {});

 private:
  void paintEvent(QPaintEvent* event) override;
};

LineLabel* quiet_line(const char* name);

/// Draws a cell with the note, bar and marks of ui/models/roles.h.
class CellDelegate final : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;
  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
  void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override;

 private:
  /// Draws one line, shortened to fit, and returns the width that it would have in full.
  int draw_line(QPainter& painter, const QFont& font, const QRect& room, const QString& text,
                Qt::Alignment alignment, Qt::TextElideMode mode) const;
  void draw_note(QPainter& painter, const QRect& room, const QString& note, Qt::TextElideMode mode) const;

  mutable std::map<QFont, Typeface> typefaces_;
};

}  // namespace spanlight::ui
