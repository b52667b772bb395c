// The host picker: chooses the machine that the worker runs on.
#pragma once

#include <QMenu>

#include "ui/state/open_model.h"

class QToolButton;

namespace spanlight::ui {

/// It lists this machine and those that have worked before. An open model moves along, with its rules and
/// runs.
class HostMenu final : public QMenu {
 public:
  HostMenu(OpenModel& model, Jobs& jobs, Feedback& feedback, QWidget* window);

  /// A command that is to follow the menu's own.
  void add_last(QAction* action) { last_actions_ << action; }
  /// A button that opens the menu, and names the machine in use.
  QToolButton* make_button(bool names_this_machine);

 private:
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
