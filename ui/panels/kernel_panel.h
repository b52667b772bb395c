// The kernels that the selection runs in, each from its schedule down to its machine code.
#pragma once

#include <QWidget>
#include <map>

#include "ui/state/query.h"

class QComboBox;
class QLabel;
class QStackedWidget;
class QTabBar;

namespace spanlight::ui {

class Appearance;
class CodeView;
class LineLabel;
class Results;
class SharedSelection;

/// Its one action saves the code that is shown.
class KernelPanel final : public QWidget {
 public:
  KernelPanel(OpenModel& model, const Results& results, SharedSelection& selection,
              const Appearance& appearance, const Jobs& jobs, Feedback& feedback);

 private:
  struct Kernel {
    const StageIndex::Entry* result = nullptr;
    /// 0 before a profile.
    double milliseconds = 0;
    /// Whether one of its ops is at home in the selection, which may otherwise only be folded into it.
    bool is_home = false;
  };

  void start_over();
  void list_kernels();
  std::vector<Kernel> kernels_of_selection() const;
  const Kernel* chosen() const;
  void select_chosen();
  void show_kernel();
  void show_target(const KernelCode& code);
  void fetch(const std::string& name);
  void take_code();
  void show_form();
  void show_message(const QString& message);
  void save();
  void showEvent(QShowEvent* event) override;

  OpenModel& model_;
  const Results& results_;
  SharedSelection& selection_;
  const Appearance& appearance_;
  const Jobs& jobs_;
  Feedback& feedback_;
  QComboBox* choice_;
  LineLabel* target_;
  LineLabel* facts_;
  QTabBar* forms_;
  QStackedWidget* pages_;
  CodeView* code_;
  QLabel* message_;
  QAction* save_;

  /// The final stage, which `kernels_` point into.
  std::shared_ptr<const StageIndex> stage_;
  std::vector<Kernel> kernels_;
  std::map<std::string, KernelCode> known_;
  Query<KernelCodeRequest> code_query_;
  /// The kernel that the query is about.
  std::string asked_;
  /// Whether the panel says that something is on its way.
  bool is_waiting_ = false;
  const KernelCode* shown_ = nullptr;
  /// The form that the user last chose, which holds from kernel to kernel.
  std::string form_ = "loops";
  /// Whether that was machine code, which is the last form on every kind of device, whatever its name.
  bool wants_lowest_form_ = false;
};

}  // namespace spanlight::ui
