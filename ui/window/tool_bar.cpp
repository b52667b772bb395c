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
#include "ui/window/host_menu.h"
#include "ui/window/main_window.h"

namespace spanlight::ui {
namespace {

constexpr int kTopRowHeight = 42;
constexpr int kRoomForGaps = 16;
/// Spare width goes to the search field, up to its most, before any goes to the gap.
constexpr int kSearchStretch = 1000;

QWidget* tool_label(const QString& text) {
  QLabel* label = plain_label(text, "quiet");
  label->setContentsMargins(0, 0, 4, 0);
  return label;
}

}  // namespace

/// The menus and the tools share one row, which leaves the height to the graph. In a narrow window the search
/// field shrinks first, and then the choices go, which the menus have too. Search and Run always stay.
void MainWindow::add_tool_bar() {
  choice_bar_ = named(new QToolBar, "choice_bar");
  run_bar_ = named(new QToolBar, "run_bar");
  auto* row = new QFrame;
  row->setObjectName("top_row");
  row->setFixedHeight(kTopRowHeight);
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins(2, 0, 6, 1);
  layout->setSpacing(2);
  menu_bar_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
  run_bar_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
  layout->addWidget(menu_bar_);
  layout->addStretch(1);
  layout->addWidget(choice_bar_);
  layout->addWidget(search_, kSearchStretch);
  layout->addWidget(run_bar_);
  setMenuWidget(row);
  const auto add = [this](QToolBar* bar, const char* id, const char* picture) {
    QAction* action = command(id);
    action->setIcon(icon(picture));
    bar->addAction(action);
  };
  for (QToolBar* bar : {choice_bar_, run_bar_}) bar->setIconSize({16, 16});
  add(choice_bar_, "file.open", "open");
  program_tools_ = {choice_bar_->addSeparator(), choice_bar_->addWidget(tool_label("Program")),
                    choice_bar_->addWidget(programs_)};
  choice_bar_->addSeparator();
  tool_labels_ << choice_bar_->addWidget(tool_label("Stage"));
  add(choice_bar_, "view.previous_stage", "previous");
  choice_bar_->addWidget(stages_);
  add(choice_bar_, "view.next_stage", "next");
  choice_bar_->addSeparator();
  tool_labels_ << choice_bar_->addWidget(tool_label("Colour by"));
  choice_bar_->addWidget(colourings_);
  choice_bar_->addSeparator();
  run_bar_->addSeparator();
  run_bar_->addWidget(named(hosts_->make_tool_button(), "host_button"));
  add(run_bar_, "run.run", "run");
  add(run_bar_, "run.profile", "profile");
  add(run_bar_, "run.verify", "verify");
  add(run_bar_, "run.accuracy", "accuracy");
  add(run_bar_, "run.stop", "stop");
}

/// The words beside the tools go before any tool does: first those of the buttons, and then the labels.
void MainWindow::fit_tool_bar() {
  const auto show_words = [this](bool of_buttons, bool of_labels) {
    for (const char* id : {"run.run", "run.profile", "run.verify", "run.accuracy"}) {
      static_cast<QToolButton*>(run_bar_->widgetForAction(command(id)))
          ->setToolButtonStyle(of_buttons ? Qt::ToolButtonTextBesideIcon : Qt::ToolButtonIconOnly);
    }
    for (QAction* label : tool_labels_) label->setVisible(of_labels);
  };
  const auto lacks_room = [this] {
    int needed = search_->minimumWidth() + kRoomForGaps;
    for (const QWidget* bar : std::initializer_list<QWidget*>{menu_bar_, choice_bar_, run_bar_})
      needed += bar->sizeHint().width();
    return needed > width();
  };
  show_words(true, true);
  if (lacks_room()) show_words(false, true);
  if (lacks_room()) show_words(false, false);
}

void MainWindow::resizeEvent(QResizeEvent* event) {
  QMainWindow::resizeEvent(event);
  fit_tool_bar();
}

void MainWindow::refresh_commands() {
  for (const auto& refresh : refreshers_) refresh();
  // On the start page the tools come only to offer Stop.
  const bool has_tools = document_.model.info() != nullptr || document_.jobs.activity() != nullptr;
  for (QWidget* tools : std::initializer_list<QWidget*>{choice_bar_, search_, run_bar_})
    tools->setVisible(has_tools);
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
  const bool has_noise = document_.appearance.overlay(ColourBy::OwnNoise) != nullptr;
  const bool has_diff = document_.appearance.overlay(ColourBy::Change) != nullptr;
  const bool has_record = document_.results.torch_times() != nullptr;
  const std::vector<MenuComboBox::Option> colourings{
      {"op class"},
      {"device"},
      {"backend"},
      {"placement", "Device and backend together"},
      {"precision", "What each op really computes in"},
      {"time", has_times ? "" : "Profile the model first", has_times},
      {"error", is_verified ? "" : "Verify the model first", is_verified},
      {"own noise", has_noise ? "The noise that each layer adds" : "Measure the accuracy first", has_noise},
      {"all noise", has_noise ? "With all that earlier layers have added" : "Measure the accuracy first",
       has_noise},
      {"change", has_diff ? "What differs from the other model" : "Diff with another model first", has_diff},
      {"PyTorch", has_record ? "PyTorch's time, with Spanlight's beside it" : "Record in PyTorch first",
       has_record}};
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
  fit_tool_bar();
  refresh_commands();
}

}  // namespace spanlight::ui
