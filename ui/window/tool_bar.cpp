// The row of frequent commands and choices beside the menus.
#include <QHBoxLayout>
#include <QMenuBar>
#include <QToolBar>
#include <QToolButton>

#include "core/support/text.h"
#include "ui/graph/search_box.h"
#include "ui/logic/wording.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"
#include "ui/window/bars.h"
#include "ui/window/main_window.h"

namespace spanlight::ui {
namespace {

constexpr int kTopRowHeight = 42;

QWidget* tool_label(const QString& text) {
  QLabel* label = plain_label(text, "quiet");
  label->setContentsMargins(0, 0, 4, 0);
  return label;
}

}  // namespace

void MainWindow::add_tool_bar() {
  // The menus and the tools share one row, which leaves the height to the graph.
  tool_bar_ = new QToolBar;
  auto* row = new QFrame;
  row->setObjectName("top_row");
  row->setFixedHeight(kTopRowHeight);
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins(2, 0, 6, 1);
  menu_bar_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
  layout->addWidget(menu_bar_);
  layout->addStretch();
  layout->addWidget(tool_bar_);
  setMenuWidget(row);
  tool_bar_->setIconSize({16, 16});
  const auto add = [this](const char* id, const char* picture) {
    QAction* action = command(id);
    action->setIcon(icon(picture));
    tool_bar_->addAction(action);
  };
  add("file.open", "open");
  program_tools_ = {tool_bar_->addSeparator(), tool_bar_->addWidget(tool_label("Program")),
                    tool_bar_->addWidget(programs_)};
  tool_bar_->addSeparator();
  tool_bar_->addWidget(tool_label("Stage"));
  add("view.previous_stage", "previous");
  tool_bar_->addWidget(stages_);
  add("view.next_stage", "next");
  tool_bar_->addSeparator();
  tool_bar_->addWidget(tool_label("Colour by"));
  tool_bar_->addWidget(colourings_);
  tool_bar_->addSeparator();
  tool_bar_->addWidget(search_);
  tool_bar_->addSeparator();
  add("run.run", "run");
  add("run.profile", "profile");
  add("run.verify", "verify");
  add("run.stop", "stop");
}

void MainWindow::refresh_commands() {
  for (const auto& refresh : refreshers_) refresh();
  // On the start page the tool bar comes only to offer Stop.
  tool_bar_->setVisible(document_.model.info() != nullptr || document_.jobs.activity() != nullptr);
}

void MainWindow::refresh_choices() {
  std::vector<MenuComboBox::Option> stages;
  for (const StageSummary& stage : document_.model.ir_stages()) {
    stages.push_back({to_qt(stage.name),
                      to_qt(cat(plural(stage.nodes, "node"), ", made in ", time_text(stage.milliseconds)))});
  }
  stages_->set_options(stages, stage_index());

  const bool has_times = document_.results.timings() != nullptr;
  const bool is_verified = document_.results.verification() != nullptr;
  const std::vector<MenuComboBox::Option> colourings{
      {"op class"},
      {"device"},
      {"backend"},
      {"placement", "Device and backend together"},
      {"precision", "What each op really computes in"},
      {"time", has_times ? "" : "Profile the model first", has_times},
      {"error", is_verified ? "" : "Verify the model first", is_verified}};
  colourings_->set_options(stages.empty() ? std::vector<MenuComboBox::Option>{} : colourings,
                           static_cast<int>(document_.appearance.colour_by()));

  std::vector<MenuComboBox::Option> programs;
  int current = 0;
  if (document_.model.info() && document_.model.info()->programs.size() > 1) {
    for (const std::string& program : document_.model.info()->programs) {
      if (program == document_.model.info()->program) current = static_cast<int>(programs.size());
      programs.push_back({to_qt(program)});
    }
  }
  programs_->set_options(programs, current);
  for (QAction* tool : program_tools_) tool->setVisible(!programs.empty());
  // On a small screen the program's picker needs the room of these words.
  for (const char* id : {"run.run", "run.profile", "run.verify"}) {
    static_cast<QToolButton*>(tool_bar_->widgetForAction(command(id)))
        ->setToolButtonStyle(programs.empty() ? Qt::ToolButtonTextBesideIcon : Qt::ToolButtonIconOnly);
  }
  refresh_commands();
}

}  // namespace spanlight::ui
