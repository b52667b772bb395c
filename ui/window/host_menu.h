// The host picker: chooses the machine that the worker runs on.
#pragma once

#include <QMenu>

#include "ui/state/open_model.h"

class QAbstractButton;
class QPushButton;
class QToolButton;

namespace spanlight::ui {

/// It lists this machine and those that have worked before. An open model moves along, with its rules and
/// runs.
class HostMenu final : public QMenu {
 public:
  HostMenu(OpenModel& model, Jobs& jobs, Feedback& feedback, QWidget* window);

  /// A command that is to follow the menu's own.
  void add_last(QAction* action) { last_actions_ << action; }
  /// Each opens the menu, and names the machine in use. The tool bar's spares its room while that is this
  /// one.
  QToolButton* make_tool_button();
  QPushButton* make_push_button();

 private:
  void name_machine_on(QAbstractButton* button);
  void fill();
  void add_machine(const WorkerMachine& machine);
  void choose(const WorkerMachine& machine);
  void try_connection();

  OpenModel& model_;
  Jobs& jobs_;
  Feedback& feedback_;
  QList<QAction*> last_actions_;
  /// What the dialog starts with, so that a misspelt name can be mended.
  WorkerMachine last_typed_;
};

}  // namespace spanlight::ui
