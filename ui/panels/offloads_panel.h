// The rules, what they ask of each device, and where they sent each imported op.
#pragma once

#include <QSplitter>
#include <functional>
#include <optional>

#include "ui/logic/rules.h"
#include "ui/state/query.h"

class QComboBox;
class QLineEdit;
class QListWidget;
class QToolButton;

namespace spanlight::ui {

class Appearance;
class DeviceCatalog;
class Footprint;
class LinkedTable;
class RuleEditor;
class SharedSelection;

class RuleList final : public QWidget {
 public:
  RuleList(const OpenModel& model, RuleEditor& rules, DeviceCatalog& catalog, Feedback& feedback);

 private:
  struct Position {
    const RuleKind* kind = nullptr;
    int index = 0;
  };

  void add_button(QLayout& layout, const char* name, const char* picture, const char* tooltip,
                  std::function<void()> act, std::function<bool()> is_possible);
  void refresh();
  void refresh_buttons();
  std::optional<Position> picked() const;
  bool can_move(int step) const;
  void move_picked(int step);
  void remove_picked();
  void add_typed();
  void showEvent(QShowEvent* event) override;

  RuleEditor& rules_;
  DeviceCatalog& catalog_;
  Feedback& feedback_;
  QComboBox* device_;
  QListWidget* list_;
  QLineEdit* typed_;
  /// The rule in each row of the list.
  std::vector<Position> positions_;
  std::vector<std::pair<QToolButton*, std::function<bool()>>> buttons_;
};

class OffloadsPanel final : public QSplitter {
 public:
  OffloadsPanel(OpenModel& model, const Footprint& footprint, RuleEditor& rules, SharedSelection& selection,
                const Appearance& appearance, DeviceCatalog& catalog, Feedback& feedback);

 private:
  void refresh();
  void show_report();
  void show_devices();
  void arrange_tables();
  void showEvent(QShowEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

  OpenModel& model_;
  const Footprint& footprint_;
  const Appearance& appearance_;
  const DeviceCatalog& catalog_;
  LinkedTable* devices_;
  LinkedTable* totals_;
  LinkedTable* ops_;
  /// `summary_` holds the first two tables, and `tables_` holds it and the third.
  QSplitter* summary_;
  QSplitter* tables_;
  Query<OffloadsRequest> report_;
};

}  // namespace spanlight::ui
