// The menu that gives the selected layers a device, a backend or a precision.
#pragma once

#include <QMenu>
#include <string>
#include <vector>

#include "ui/logic/rules.h"

namespace spanlight::ui {

class DeviceCatalog;
class OpenModel;
class RuleEditor;
class SharedSelection;

class PlacementMenu final : public QMenu {
 public:
  PlacementMenu(const OpenModel& model, RuleEditor& rules, const SharedSelection& selection,
                DeviceCatalog& catalog, QWidget* parent);

  /// Such actions stand before the rules, and alone while the model has no IR.
  void add_first_action(QAction* action) { first_actions_.push_back(action); }

 private:
  void fill();
  void add_heading(const QString& text);
  void add_choice(const RuleKind& kind, const RuleChoice& choice);

  const OpenModel& model_;
  RuleEditor& rules_;
  const SharedSelection& selection_;
  DeviceCatalog& catalog_;
  QList<QAction*> first_actions_;
  std::vector<std::string> globs_;
};

}  // namespace spanlight::ui
