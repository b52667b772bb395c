#include "ui/panels/accuracy_panel.h"

#include <QActionGroup>
#include <QFileInfo>
#include <QHBoxLayout>
#include <QToolButton>

#include "core/support/error.h"
#include "ui/dialogs/dialogs.h"
#include "ui/panels/cost_page.h"
#include "ui/panels/verify_page.h"
#include "ui/state/appearance.h"
#include "ui/state/feedback.h"
#include "ui/state/results.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr const char* kCostQuestion = "What do the rules and dtypes cost, against float32 or another file?";
constexpr const char* kVerificationQuestion =
    "Does each kernel compute what LibTorch makes of the same operands?";

}  // namespace

AccuracyPanel::AccuracyPanel(const OpenModel& model, RuleEditor& rules, Results& results,
                             SharedSelection& selection, Appearance& appearance, Feedback& feedback)
    : model_(model),
      results_(results),
      appearance_(appearance),
      feedback_(feedback),
      questions_(new QActionGroup(this)) {
  setProperty("sheet", true);
  const auto add_question = [this](const char* id, const QString& text, const QString& question, Page page) {
    QAction* action =
        questions_->addAction(make_action(id, text, {}, this, [this, page] { show_page(page); }));
    action->setCheckable(true);
    action->setToolTip(question);
  };
  add_question("accuracy.cost", "Cost", kCostQuestion, kCost);
  add_question("accuracy.correctness", "Correctness", kVerificationQuestion, kVerification);
  addAction(make_action("accuracy.against_float32", "Accuracy Against &float32", {}, this,
                        [this] { results_.measure_accuracy(std::nullopt); }));
  addAction(make_action("accuracy.against_file", "Accuracy Against a Fi&le…", {}, this,
                        [this] { ask_for_reference(); }));

  addWidget(make_questions());
  addWidget(new CostPage(model, rules, results, selection, appearance, make_switch(), actions()));
  addWidget(new VerifyPage(model, results, selection, appearance, make_switch()));

  const auto enable_actions = [this] {
    for (QAction* action : actions()) action->setEnabled(results_.can_run());
  };
  connect(&results, &Results::can_run_changed, this, enable_actions);
  enable_actions();
  connect(&results, &Results::accuracy_changed, this, [this] { show_page(kCost); });
  connect(&results, &Results::verification_changed, this, [this] { show_page(kVerification); });
  connect(&model, &OpenModel::changed, this, &AccuracyPanel::follow_model);
}

QWidget* AccuracyPanel::make_questions() {
  auto* page = new QWidget;
  auto* row = new QHBoxLayout(page);
  row->setContentsMargins({});
  row->addStretch();
  row->addWidget(
      empty_page(results_, kCostQuestion, "Measure Accuracy", [this] { results_.measure_accuracy(); }));
  row->addSpacing(40);
  row->addWidget(empty_page(results_, kVerificationQuestion, "Verify", [this] { results_.verify(); }));
  row->addStretch();
  return page;
}

/// Each page has one in its own top row, which leaves the height to the charts.
QWidget* AccuracyPanel::make_switch() {
  auto* buttons = new QWidget;
  auto* row = new QHBoxLayout(buttons);
  row->setContentsMargins(0, 0, 8, 0);
  row->setSpacing(0);
  for (QAction* question : questions_->actions()) {
    auto* button = new QToolButton;
    button->setDefaultAction(question);
    button->setProperty("choice", true);
    row->addWidget(button);
  }
  return buttons;
}

void AccuracyPanel::ask_for_reference() {
  ask_for_file(window(),
               {"Choose the Reference", QFileInfo(suggested_path(model_, ".pt2")).path(), kModelFilter},
               [this](const QString& path) { take_reference(path); });
}

void AccuracyPanel::take_reference(const QString& path) {
  ModelOptions reference{.path = path.toStdString()};
  try {
    if (is_workspace(reference.path)) reference = read_workspace(reference.path).options;
  } catch (const Error& error) {
    return feedback_.report_failure("Could not read the reference", error.what());
  }
  // Only what the user has allowed for the open model may run code.
  const ModelOptions& open = model_.options();
  reference.op_libraries = open.op_libraries;
  reference.treat_as_eval = reference.treat_as_eval || open.treat_as_eval;
  results_.measure_accuracy(std::move(reference));
}

void AccuracyPanel::show_page(Page page) {
  setCurrentIndex(page);
  questions_->actions().at(page - kCost)->setChecked(true);
  if (page == kCost && results_.accuracy() != nullptr) appearance_.set_colour_by(ColourBy::OwnNoise);
  if (page == kVerification && results_.verification() != nullptr) appearance_.set_colour_by(ColourBy::Error);
}

void AccuracyPanel::follow_model() {
  if (results_.accuracy() == nullptr && results_.verification() == nullptr) setCurrentIndex(kQuestions);
}

}  // namespace spanlight::ui
