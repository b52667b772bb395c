// The rules, and where they sent each imported op.
#pragma once

#include <QSplitter>
#include <optional>

#include "ui/state/document.h"

class QComboBox;
class QLineEdit;
class QListWidget;
class QToolButton;

namespace spanlight::ui {

class LinkedTable;

class RuleList final : public QWidget {
 public:
  explicit RuleList(Document& document);

 private:
  struct Position {
    RuleKind kind = RuleKind::Device;
    int index = 0;
  };

  void add_button(QLayout& layout, const char* name, const char* tooltip, std::function<void()> act,
                  std::function<bool()> is_possible);
  void refresh();
  void refresh_buttons();
  std::optional<Position> picked() const;
  bool can_move(int step) const;
  void move_picked(int step);
  void remove_picked();
  void add_typed();
  void showEvent(QShowEvent* event) override;

  Document& document_;
  QComboBox* device_;
  QListWidget* list_;
  QLineEdit* typed_;
  std::vector<std::pair<QToolButton*, std::function<bool()>>> buttons_;
};

class OffloadsPanel final : public QSplitter {
 public:
  explicit OffloadsPanel(Document& document);

 private:
  void refresh();
  void showEvent(QShowEvent* event) override;

  Document& document_;
  LinkedTable* totals_;
  LinkedTable* ops_;
};

}  // namespace spanlight::ui
