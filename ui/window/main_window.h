// The window: its menus and bars, and the start page or the workbench.
#pragma once

#include <QMainWindow>
#include <functional>
#include <vector>

#include "ui/state/document.h"
#include "ui/window/run_window.h"

class QStackedWidget;
class QToolBar;

namespace spanlight::ui {

class HostMenu;
class MenuComboBox;
class Notices;
class SearchBox;
class WorkspaceKeeper;
class Workbench;

class MainWindow final : public QMainWindow {
 public:
  explicit MainWindow(const WindowOptions& options);
  ~MainWindow() override;

  Document& document() { return document_; }

 private:
  using Condition = std::function<bool()>;

  // In menus.cpp.
  /// `command` finds the action by its `id`, such as `file.open`.
  QAction* add_command(QMenu* menu, const QString& id, const QString& text, const QKeySequence& keys,
                       std::function<void()> act, Condition is_possible = {});
  void add_switch(QMenu* menu, const QString& id, const QString& text, std::function<void(bool)> set,
                  Condition is_on, Condition is_possible = {});
  void add_file_menu();
  void add_edit_menu();
  void add_model_menu();
  void add_view_menu();
  void add_panel_commands(QMenu* menu);
  void add_stage_commands(QMenu* menu);
  void add_graph_commands(QMenu* menu);
  void add_go_menu();
  void add_run_menu();
  void add_thread_commands(QMenu* menu);
  void add_help_menu();
  QAction* command(const QString& id) const;
  int stage_index() const;

  // In tool_bar.cpp.
  void add_tool_bar();
  void fit_tool_bar();
  void resizeEvent(QResizeEvent* event) override;
  void refresh_commands();
  void refresh_choices();

  // In main_window.cpp.
  void choose_file();
  void import_model();
  void apply_remedy(Remedy remedy);
  /// Opens the same file with changed options.
  void reopen(const std::function<void(ModelOptions&)>& change);
  void show_model(bool same_file);
  void show_title();
  void watch_file();
  void set_dark(bool dark);

  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

  Document document_;
  QStackedWidget* pages_;
  QMenuBar* menu_bar_;
  Workbench* workbench_;
  Notices* notices_;
  WorkspaceKeeper* keeper_;
  HostMenu* hosts_ = nullptr;
  QToolBar* choice_bar_ = nullptr;
  QToolBar* run_bar_ = nullptr;
  SearchBox* search_ = nullptr;
  MenuComboBox* stages_ = nullptr;
  MenuComboBox* colourings_ = nullptr;
  MenuComboBox* programs_ = nullptr;
  /// The tool bar's parts that only an archive of several programs needs.
  QList<QAction*> program_tools_;
  QList<QAction*> tool_labels_;
  /// Each sets an action's state from the document's.
  std::vector<std::function<void()>> refreshers_;
  /// The changed files at the last look, and when a reload was last offered.
  FileStamps seen_;
  FileStamps offered_;
};

}  // namespace spanlight::ui
