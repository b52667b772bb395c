#include "ui/panels/tune_panel.h"

#include <QAction>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolButton>
#include <QVBoxLayout>

#include "core/protocol/progress_text.h"
#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "core/tune/torchao_config.h"
#include "core/tune/tune_wording.h"
#include "core/tune/tuned_rules.h"
#include "ui/charts/plot.h"
#include "ui/dialogs/dialogs.h"
#include "ui/logic/charts/tune_figure.h"
#include "ui/logic/wording.h"
#include "ui/panels/tune_form.h"
#include "ui/state/results.h"
#include "ui/state/tuning.h"
#include "ui/style/theme.h"
#include "ui/widgets/linked_table.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {

TunePanel::TunePanel(const OpenModel& model, Tuning& tuning, const RuleEditor& rules, const Results& results,
                     Jobs& jobs, SharedSelection& selection, Feedback& feedback)
    : model_(model),
      tuning_(tuning),
      results_(results),
      jobs_(jobs),
      feedback_(feedback),
      form_(new TuneForm),
      samples_(named(new QToolButton, "tune_samples")),
      start_(named(new QPushButton, "tune_start")),
      summary_(new LineLabel("tune_summary")),
      outdated_(outdated_button(results, "tune_outdated", "tune", [this] { start(); })),
      pages_(new QStackedWidget),
      plot_(named(new Plot, "tune_chart")),
      title_(new LineLabel("tune_point")),
      accuracy_(quiet_line("tune_accuracy")),
      apply_(named(new QToolButton, "tune_apply")),
      export_(make_action("tune.export_torchao", "Export Tuned Rules for torchao…", {}, this,
                          [this] {
                            ask_for_file(window(),
                                         {"Export for torchao", suggested_path(model_, "_torchao.py"),
                                          "Python (*.py)", true},
                                         [this](const QString& path) { export_for_torchao(path); });
                          })),
      rules_(new LinkedTable(selection, "tuned_rules", LinkedTable::Look::Roomy)),
      notes_(quiet_line("tune_notes")) {
  setProperty("sheet", true);
  setAttribute(Qt::WA_StyledBackground);
  addAction(export_);
  samples_->setToolTip(
      "The inputs on which the error is measured. With eight or more, some are held out to confirm the "
      "winner");
  outdated_->setToolTip("The model, its inputs, the machine or the number of threads has changed since");
  summary_->setContentsMargins(8, 0, 0, 0);
  QLabel* invitation = message_label();
  invitation->setText(
      "Search for the fastest precisions, backends and devices, layer by layer, that stay within an error.");
  pages_->addWidget(invitation);
  pages_->addWidget(make_report_page());
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(top_row({form_, samples_, start_, summary_, outdated_}));
  layout->addWidget(pages_, 1);
  setFocusProxy(form_);

  connect(form_, &TuneForm::submitted, this, &TunePanel::start);
  connect(samples_, &QToolButton::clicked, this, &TunePanel::samples_requested);
  connect(start_, &QPushButton::clicked, this, [this] { tuning_.is_running() ? jobs_.stop() : start(); });
  connect(plot_, &Plot::picked, this, &TunePanel::apply);
  connect(apply_, &QToolButton::clicked, this, [this] { apply(shown_point()); });
  connect(&tuning, &Tuning::changed, this, &TunePanel::show_report);
  connect(&model, &OpenModel::changed, this, &TunePanel::show_report);
  connect(&rules, &RuleEditor::changed, this, &TunePanel::show_point);
  connect(&results, &Results::can_run_changed, this, &TunePanel::show_state);
  show_report();
}

QWidget* TunePanel::make_report_page() {
  title_->setFont(text_font(13, QFont::Medium));
  accuracy_->setContentsMargins(8, 0, 8, 3);
  notes_->setContentsMargins(10, 1, 8, 3);
  export_->setIconText("Export for torchao…");
  auto* export_button = new QToolButton;
  export_button->setDefaultAction(export_);
  auto* side = new QWidget;
  auto* column = new QVBoxLayout(side);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addLayout(top_row({title_, apply_, export_button}));
  column->addWidget(accuracy_);
  column->addWidget(rules_, 1);
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  auto* both = static_cast<QSplitter*>(halves(plot_, side));
  both->setSizes({4000, 6000});
  layout->addWidget(both, 1);
  layout->addWidget(notes_);
  return page;
}

void TunePanel::start() {
  if (!results_.can_run()) return;
  try {
    const TuneRequest request = form_->request();
    shown_limit_ = request.max_error;
    clicked_.reset();
    tuning_.start(request);
  } catch (const Error& error) {
    feedback_.report_failure("Could not tune the model", error.what());
  }
}

void TunePanel::apply(size_t point) {
  clicked_ = point;
  tuning_.apply(point);
  show_point();
}

size_t TunePanel::shown_point() const {
  return clicked_ && clicked_ == tuning_.applied() ? *clicked_ : tuning_.report()->best.value_or(0);
}

void TunePanel::export_for_torchao(const QString& path) {
  if (tuning_.report() == nullptr) return;
  try {
    model_.require_not_in_use({"the configuration", path.toStdString()});
    const TorchaoConfig config = torchao_config(
        model_.info()->origins, with_rules(model_.options(), tuning_.report()->points[shown_point()].rules));
    write_file(path.toStdString(), config.text);
    feedback_.report_success(to_qt("Exported " + base_name(path.toStdString())));
    notes_->show_text(config.summary());
  } catch (const Error& error) {
    feedback_.report_failure("Could not export for torchao", error.what());
  }
}

void TunePanel::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  show_report();
}

void TunePanel::show_state() {
  if (!isVisible()) return;
  const bool is_running = tuning_.is_running();
  const TuneReport* report = tuning_.report();
  const std::string& samples = model_.options().samples_path;
  form_->setEnabled(!is_running);
  samples_->setEnabled(!is_running);
  samples_->setText(samples.empty() ? "Samples…"
                                    : to_qt("Samples: " + base_name(samples)).replace('&', "&&"));
  start_->setText(is_running ? "Stop" : "Tune");
  start_->setEnabled(is_running || results_.can_run());
  outdated_->setVisible(report != nullptr && !is_running && tuning_.is_outdated());
  if (is_running && jobs_.activity() != nullptr) return summary_->show_text(progress_text(*jobs_.activity()));
  if (report == nullptr) return summary_->show_text({});
  summary_->show_text(cat(report->is_complete || !report->best ? "" : "Stopped. ", tuning_summary(*report)),
                      cat(plural(report->trials, "trial"), " in ", fixed(report->seconds, 0), " s"));
}

void TunePanel::show_report() {
  const TuneReport* report = tuning_.report();
  export_->setEnabled(report != nullptr);
  if (!isVisible()) return;
  pages_->setCurrentIndex(report != nullptr ? 1 : 0);
  show_state();
  if (report == nullptr) return;
  if (!tuning_.is_running() && std::exchange(shown_limit_, report->max_error) != report->max_error)
    form_->set_max_error(report->max_error);
  plot_->set_figure(tune_figure(*report));
  plot_->set_outdated(tuning_.is_outdated());
  rules_->set_outdated(tuning_.is_outdated());
  const std::vector<std::string> notes = tuning_notes(*report);
  notes_->show_text(notes.empty() ? "Click a point to apply its rules; Ctrl+Z takes them back."
                                  : join(notes, " "));
  show_point();
}

void TunePanel::show_point() {
  const TuneReport* report = tuning_.report();
  if (report == nullptr || !isVisible()) return;
  const size_t shown = shown_point();
  const std::optional<size_t> applied = tuning_.applied();
  Parts ringed(report->points.size());
  if (applied) ringed[*applied] = 1;
  plot_->set_parts(std::move(ringed), true);
  const TunePoint& point = report->points[shown];
  title_->show_text(cat(point_title(*report, shown), point.rules.empty() ? ", without rules" : ""));
  accuracy_->show_text("With " + point_accuracy_text(*report, point));
  apply_->setText(applied == shown ? "Applied" : "Apply");
  apply_->setEnabled(applied != shown);
  apply_->setToolTip(tuning_.is_running() ? "Stop the search, and give the model these rules"
                                          : "Give the model these rules. Ctrl+Z takes them back");
  rules_->set_listing(tuned_rule_listing(point, model_.info()->origins));
}

}  // namespace spanlight::ui
