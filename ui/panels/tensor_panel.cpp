#include "ui/panels/tensor_panel.h"

#include <QAction>
#include <QComboBox>
#include <QPushButton>
#include <QRegularExpression>
#include <QStackedWidget>
#include <QToolButton>
#include <QVBoxLayout>
#include <algorithm>

#include "core/support/error.h"
#include "ui/charts/plot.h"
#include "ui/dialogs/dialogs.h"
#include "ui/logic/wording.h"
#include "ui/panels/slice_view.h"
#include "ui/state/appearance.h"
#include "ui/state/feedback.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

/// A model that is compiled and no slower than this runs without being asked to.
constexpr double kQuickRunMs = 1000;

}  // namespace

TensorPanel::TensorPanel(OpenModel& model, const Results& results, const SharedSelection& selection,
                         const Appearance& appearance, Feedback& feedback)
    : model_(model),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      feedback_(feedback),
      chooser_(new QComboBox),
      notes_(new LineLabel("tensor_notes")),
      save_(make_action("tensor.save", "Save the Tensor as .npy…", {}, this, [this] { ask_to_save(); })),
      pages_(new QStackedWidget),
      notice_(plain_label({}, "quiet")),
      proceed_(new QPushButton),
      fact_labels_(plain_label({}, "quiet")),
      facts_(plain_label()),
      histogram_(new Plot),
      slice_(new SliceView),
      report_(model) {
  setProperty("sheet", true);
  setAttribute(Qt::WA_StyledBackground);
  chooser_->setObjectName("tensors");
  chooser_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  chooser_->setMinimumContentsLength(56);
  chooser_->setMaxVisibleItems(16);
  notes_->setProperty("quiet", true);
  notes_->setContentsMargins(6, 0, 0, 0);
  save_->setIconText("Save as .npy…");
  save_->setEnabled(false);
  addAction(save_);
  auto* button = new QToolButton;
  button->setDefaultAction(save_);
  pages_->addWidget(make_notice());
  pages_->addWidget(make_results());
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(top_row({chooser_, notes_, button}));
  layout->addWidget(pages_, 1);

  connect(slice_, &SliceView::moved, this, &TensorPanel::refresh);
  connect(&report_, &QueryBase::finished, this, &TensorPanel::take_report);
  connect(chooser_, &QComboBox::activated, this, &TensorPanel::refresh);
  connect(proceed_, &QPushButton::clicked, this, [this] {
    may_run_ = model_.revision();
    asked_.reset();
    refresh();
  });
  connect(&model, &OpenModel::changed, this, [this] {
    asked_.reset();
    report_.clear();
    list_choices();
  });
  connect(&selection, &SharedSelection::changed, this, &TensorPanel::list_choices);
  connect(&model, &OpenModel::stage_changed, this, &TensorPanel::list_choices);
  connect(&appearance, &Appearance::naming_changed, this, &TensorPanel::list_choices);
  connect(&results, &Results::times_changed, this, &TensorPanel::refresh);
}

QWidget* TensorPanel::make_notice() {
  notice_->setObjectName("tensor_notice");
  notice_->setWordWrap(true);
  notice_->setAlignment(Qt::AlignCenter);
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->addStretch();
  layout->addWidget(notice_);
  layout->addWidget(proceed_, 0, Qt::AlignHCenter);
  layout->addStretch();
  return page;
}

QWidget* TensorPanel::make_results() {
  facts_->setObjectName("tensor_facts");
  facts_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  facts_->setMinimumWidth(130);
  histogram_->setObjectName("histogram");
  auto* left = new QWidget;
  auto* layout = new QHBoxLayout(left);
  layout->setContentsMargins(12, 4, 0, 0);
  layout->setSpacing(10);
  for (QLabel* label : {fact_labels_, facts_}) {
    label->setAlignment(Qt::AlignTop);
    label->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    layout->addWidget(label);
  }
  layout->addWidget(histogram_, 1);
  return halves(left, slice_);
}

void TensorPanel::showEvent(QShowEvent* /*event*/) { list_choices(); }

/// The choice stays where it can, and else its kind does, so that one can walk the graph by weights.
void TensorPanel::list_choices() {
  save_->setEnabled(isVisible() && pages_->currentIndex() == 1);
  if (!isVisible() || !model_.info()) return;
  if (!model_.ir_stages().empty() && !model_.is_planning()) model_.fetch_stage(kFinalStage);
  const std::optional<Subject> before = wanted();
  choices_ = tensor_choices(model_.info()->origins, model_.stage_named(kFinalStage).get(),
                            selection_.current(), selection_.coverage(), appearance_.naming());
  auto chosen = before ? std::ranges::find(choices_, before->choice) : choices_.end();
  if (chosen == choices_.end() && before)
    chosen = std::ranges::find(choices_, before->choice.needs_run, &TensorChoice::needs_run);
  chooser_->clear();
  for (const TensorChoice& choice : choices_)
    chooser_->addItem(to_qt(cat(choice.title, "   ", shape_text(choice.type))));
  chooser_->setCurrentIndex(chosen == choices_.end() ? 0 : static_cast<int>(chosen - choices_.begin()));
  chooser_->setEnabled(!choices_.empty());
  refresh();
}

std::optional<TensorPanel::Subject> TensorPanel::wanted() const {
  if (chooser_->currentIndex() < 0) return std::nullopt;
  const TensorChoice& choice = choices_.at(chooser_->currentIndex());
  slice_->set_shape(choice.type.shape);
  return Subject{choice, slice_->wanted(), model_.revision()};
}

TensorRequest TensorPanel::request_for(const Subject& subject) const {
  return {.model = model_.options(),
          .parameter = subject.choice.parameter,
          .value = subject.choice.value,
          .window = subject.window,
          .threads = model_.threads()};
}

void TensorPanel::refresh() {
  const std::optional<Subject> subject = wanted();
  if (!isVisible() || (subject && subject == asked_)) return;
  const bool is_same_tensor =
      subject && asked_ && subject->choice == asked_->choice && subject->revision == asked_->revision;
  const RunReport* run = results_.last_run();
  const bool may_run = may_run_ == model_.revision() ||
                       (run != nullptr && !results_.is_run_outdated() && run->median_ms <= kQuickRunMs);
  if (!is_same_tensor) {
    asked_.reset();
    report_.clear();
    if (!subject) {
      return show_notice(selection_.current().empty()
                             ? "Select a layer or an op to see its weights and its output."
                             : "The selection has no weight, and leaves no result.");
    }
    if (subject->choice.needs_run && !may_run)
      return show_notice("The model must run once to give this result.", "Run and Show");
    show_notice(subject->choice.needs_run ? "Running the model…" : "Reading…");
  }
  const Job job{subject->choice.needs_run ? "Computing the tensor" : "Reading the tensor", "",
                subject->choice.needs_run && !is_same_tensor};
  if (report_.ask(request_for(*subject), job)) {
    asked_ = subject;
  } else {
    show_notice("The model is being planned.", "Try Again");
  }
}

void TensorPanel::take_report() {
  if (report_.answer() != nullptr) return show_report(*report_.answer());
  show_notice(report_.state() == QueryBase::State::Cancelled ? "Stopped." : report_.failure(), "Try Again");
}

void TensorPanel::show_notice(const std::string& text, const QString& button) {
  notice_->setText(to_qt(text));
  proceed_->setText(button);
  proceed_->setVisible(!button.isEmpty());
  notes_->show_text("");
  save_->setEnabled(false);
  pages_->setCurrentIndex(0);
}

void TensorPanel::show_report(const TensorReport& report) {
  std::vector<std::string> labels;
  std::vector<std::string> values;
  for (const auto& [label, value] : tensor_facts(report)) {
    labels.push_back(label);
    values.push_back(value);
  }
  fact_labels_->setText(to_qt(join(labels, "\n")));
  facts_->setText(to_qt(join(values, "\n")));
  notes_->show_text(join(report.notes, " "));
  histogram_->set_figure(tensor_figure(report));
  slice_->show_slice(report);
  save_->setEnabled(true);
  pages_->setCurrentIndex(1);
}

void TensorPanel::ask_to_save() {
  if (!asked_) return;
  const QString name = to_qt(asked_->choice.title).replace(QRegularExpression("[^\\w.]+"), "_").left(120);
  ask_for_file(
      window(), {"Save the Tensor", suggested_path(model_, '.' + name + ".npy"), "NumPy array (*.npy)", true},
      [this, request = request_for(*asked_)](const QString& path) { save(request, path.toStdString()); });
}

void TensorPanel::save(TensorRequest request, const std::string& path) {
  try {
    model_.require_not_in_use({"the tensor", path});
  } catch (const Error& error) {
    feedback_.report_failure("Could not save the tensor", error.what());
    return;
  }
  request.save_path = path;
  const auto announce = [this, path](const TensorReport& report) {
    feedback_.report_success(to_qt(cat("Saved ", base_name(path), ". ", join(report.notes, " "))));
  };
  if (model_.is_planning())
    return feedback_.report_failure("Could not save the tensor", "The model is being planned again.");
  model_.ask(std::move(request), {"Saving the tensor", "save the tensor"}, this, announce);
}

}  // namespace spanlight::ui
