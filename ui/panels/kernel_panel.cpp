#include "ui/panels/kernel_panel.h"

#include <QAction>
#include <QComboBox>
#include <QHBoxLayout>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>
#include <algorithm>

#include "core/ops/precisions.h"
#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "ui/dialogs/dialogs.h"
#include "ui/logic/precisions.h"
#include "ui/logic/wording.h"
#include "ui/panels/code_view.h"
#include "ui/state/appearance.h"
#include "ui/state/feedback.h"
#include "ui/state/jobs.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr size_t kLongestList = 300;
constexpr const char* kStopped = "Stopped. Select the layer again to see its code.";

const Node& anchor_of(const StageIndex::Entry& result) { return (*result.graph)[result.group->plan.anchor]; }

}  // namespace

KernelPanel::KernelPanel(OpenModel& model, const Results& results, SharedSelection& selection,
                         const Appearance& appearance, const Jobs& jobs, Feedback& feedback)
    : model_(model),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      jobs_(jobs),
      feedback_(feedback),
      choice_(named(new QComboBox, "kernel_choice")),
      target_(quiet_line("kernel_target")),
      facts_(quiet_line("kernel_facts")),
      forms_(named(new QTabBar, "kernel_forms")),
      pages_(new QStackedWidget),
      code_(named(new CodeView, "kernel_code")),
      message_(named(message_label(), "kernel_message")),
      save_(make_action("kernel.save_code", "Save &Kernel's Code…", {}, this, [this] { save(); })),
      code_query_(model) {
  choice_->setAccessibleName("Kernel");
  choice_->setMaxVisibleItems(24);
  choice_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  forms_->setExpanding(false);
  forms_->setUsesScrollButtons(false);
  forms_->setProperty("segments", true);
  pages_->addWidget(message_);
  pages_->addWidget(code_);
  save_->setEnabled(false);
  save_->setIcon(icon("save"));
  addAction(save_);
  auto* save_button = new QToolButton;
  save_button->setDefaultAction(save_);

  auto* first_row = new QHBoxLayout;
  first_row->addWidget(choice_, 2);
  first_row->addWidget(target_, 1);
  first_row->addWidget(save_button);
  auto* second_row = new QHBoxLayout;
  second_row->addWidget(forms_);
  second_row->addWidget(facts_, 1);
  auto* rows = new QVBoxLayout;
  rows->addLayout(first_row);
  rows->addLayout(second_row);
  lay_out_sheet(*this, pages_)->addLayout(rows);
  setFocusProxy(choice_);

  connect(choice_, &QComboBox::activated, this, &KernelPanel::select_chosen);
  connect(forms_, &QTabBar::currentChanged, this, [this](int index) {
    form_ = shown_->forms.at(index).form.name;
    wants_lowest_form_ = index > 0 && index + 1 == forms_->count();
    show_form();
  });
  connect(&code_query_, &QueryBase::finished, this, &KernelPanel::take_code);
  connect(&results, &Results::outdated, this, &KernelPanel::list_kernels);
  connect(&model, &OpenModel::changed, this, &KernelPanel::start_over);
  connect(&jobs, &Jobs::activity_changed, this, [this] {
    if (jobs_.activity() == nullptr && is_waiting_) show_message(kStopped);
  });
  connect(&model, &OpenModel::stage_changed, this, [this] {
    if (!stage_ && model_.stage_named(kFinalStage)) list_kernels();
  });
  connect(&results, &Results::times_changed, this, &KernelPanel::list_kernels);
  connect(&appearance, &Appearance::naming_changed, this, &KernelPanel::list_kernels);
  connect(&selection, &SharedSelection::changed, this, [this](const QObject* picker) {
    if (picker != this) list_kernels();
  });
}

void KernelPanel::showEvent(QShowEvent* /*event*/) { list_kernels(); }

void KernelPanel::start_over() {
  show_message({});
  kernels_.clear();
  stage_.reset();
  known_.clear();
  code_query_.clear();
  list_kernels();
}

std::vector<KernelPanel::Kernel> KernelPanel::kernels_of_selection() const {
  const Coverage& coverage = selection_.coverage();
  std::vector<Kernel> kernels;
  std::unordered_map<const Group*, size_t> positions;
  const auto add = [&](const StageIndex::Entry& entry) {
    if (entry.group == nullptr) return;
    const auto [position, is_new] = positions.try_emplace(entry.group, kernels.size());
    if (is_new) kernels.push_back({stage_->find(entry.group->nodes.back())});
    if (coverage.covers(entry.node->home())) kernels[position->second].is_home = true;
  };
  if (selection_.current().empty()) std::ranges::for_each(stage_->entries(), add);
  for (const StageIndex::Entry* entry : coverage.entries_in(*stage_)) add(*entry);
  if (results_.timings() != nullptr && !results_.are_timings_outdated()) {
    std::unordered_map<std::string_view, Kernel*> by_name;
    for (Kernel& kernel : kernels) by_name[kernel.result->group->name] = &kernel;
    for (const KernelProfile& timed : results_.timings()->report.kernels) {
      if (const auto kernel = by_name.find(timed.name); kernel != by_name.end())
        kernel->second->milliseconds = timed.median_ms;
    }
  }
  std::ranges::stable_sort(kernels, std::greater(), [](const Kernel& kernel) {
    return std::pair(kernel.is_home, kernel.milliseconds);
  });
  return kernels;
}

void KernelPanel::list_kernels() {
  if (!isVisible() || model_.ir_stages().empty()) return;
  choice_->clear();
  stage_ = model_.stage_named(kFinalStage);
  kernels_ = stage_ ? kernels_of_selection() : std::vector<Kernel>{};
  choice_->setEnabled(!kernels_.empty());
  if (!stage_) {
    show_message("Fetching the kernels…");
    is_waiting_ = true;
    return model_.fetch_stage(kFinalStage);
  }
  if (const StageIndex::Entry* focus = selection_.current().focused_in(*stage_)) {
    std::ranges::stable_partition(kernels_,
                                  [&](const Kernel& kernel) { return kernel.result->group == focus->group; });
  }
  const size_t count = kernels_.size();
  kernels_.resize(std::min(count, kLongestList));
  for (const Kernel& kernel : kernels_) {
    std::vector<std::string> parts{
        kernel.result->group->name,
        model_.info()->origins.name(anchor_of(*kernel.result).home(), appearance_.naming())};
    if (kernel.milliseconds > 0) parts.push_back(time_text(kernel.milliseconds));
    const std::string position = count > 1 ? cat(choice_->count() + 1, " of ", count, ":  ") : "";
    choice_->addItem(to_qt(position + join(parts, "  ·  ")));
  }
  show_kernel();
}

const KernelPanel::Kernel* KernelPanel::chosen() const {
  const int index = choice_->currentIndex();
  return index >= 0 && index < std::ssize(kernels_) ? &kernels_[index] : nullptr;
}

void KernelPanel::select_chosen() {
  const StageIndex::Entry& result = *chosen()->result;
  Selection selection{.focus = anchor_of(result).id};
  for (const NodeId node : result.group->nodes) {
    for (const SpanId span : (*result.graph)[node].spans) {
      if (std::ranges::count(selection.spans, span) == 0) selection.spans.push_back(span);
    }
  }
  selection_.select(std::move(selection), this);
  show_kernel();
}

void KernelPanel::show_kernel() {
  if (chosen() == nullptr) {
    return show_message(
        selection_.current().empty()
            ? "This model needs no kernel."
            : "The selection runs in no kernel: it is a view of other memory, a constant, or was "
              "removed. The Passes tab tells which.");
  }
  const StageIndex::Entry& result = *chosen()->result;
  const auto code = known_.find(result.group->name);
  if (code == known_.end()) return fetch(result.group->name);

  std::vector<std::string> ops;
  for (const NodeId node : result.group->nodes) ops.push_back((*result.graph)[node].label());
  const std::string precision = precision_of(*result.graph, *result.group);
  facts_->show_text(cat(code->second.device, " · ", code->second.backend, " · ", join(ops, " + "),
                        is_notable_precision(precision) ? " · in " + precision : ""));
  show_target(code->second);
  if (shown_ == &code->second) return;
  shown_ = &code->second;
  const QSignalBlocker quiet(forms_);
  while (forms_->count() > 0) forms_->removeTab(0);
  int current = wants_lowest_form_ ? static_cast<int>(shown_->forms.size()) - 1 : 0;
  for (const CodeText& text : shown_->forms) {
    const int tab = forms_->addTab(to_qt(text.form.title));
    if (text.form.name == form_) current = tab;
  }
  forms_->setCurrentIndex(current);
  show_form();
}

void KernelPanel::show_target(const KernelCode& code) {
  if (code.target.empty()) return target_->show_text({});
  if (!code.is_target_assumed) return target_->show_text("Target: " + code.target);
  target_->show_text("Assumed target: " + code.target,
                     cat("There is no ", code.device, " on ", machine_of(model_.options()).name(),
                         ", so the code is for a typical one."));
}

void KernelPanel::fetch(const std::string& name) {
  show_message("Generating the code…");
  is_waiting_ = true;
  if (code_query_.state() == QueryBase::State::Waiting && name == asked_) return;
  asked_ = name;
  code_query_.ask({model_.options(), name, model_.threads()}, {"Generating " + name});
}

void KernelPanel::take_code() {
  if (const KernelCode* code = code_query_.answer()) {
    known_[asked_] = *code;
    if (isVisible()) show_kernel();
  } else if (is_waiting_) {
    show_message(code_query_.state() == QueryBase::State::Cancelled ? kStopped
                                                                    : to_qt(code_query_.failure()));
  }
}

void KernelPanel::show_form() {
  const CodeText& code = shown_->forms.at(forms_->currentIndex());
  const Language language = language_of(code.form.extension);
  code_->show_lines(to_qt(code.text).chopped(code.text.ends_with('\n') ? 1 : 0).split('\n'), language);
  code_->setLineWrapMode(language == Language::Facts ? CodeView::WidgetWidth : CodeView::NoWrap);
  is_waiting_ = false;
  pages_->setCurrentWidget(code_);
  forms_->setEnabled(true);
  save_->setEnabled(true);
}

void KernelPanel::show_message(const QString& message) {
  shown_ = nullptr;
  is_waiting_ = false;
  message_->setText(message);
  facts_->show_text({});
  target_->show_text({});
  pages_->setCurrentWidget(message_);
  forms_->setEnabled(false);
  save_->setEnabled(false);
}

void KernelPanel::save() {
  const CodeText& code = shown_->forms.at(forms_->currentIndex());
  const QString name = to_qt(shown_->kernel).replace('/', '_') + '.' + to_qt(code.form.extension);
  ask_for_file(this, {"Save the Kernel's Code", name, "All files (*)", true},
               [this, text = code.text](const QString& path) {
                 try {
                   model_.require_not_in_use({"the code", path.toStdString()});
                   write_file(path.toStdString(), text);
                   feedback_.report_success("Saved " + path);
                 } catch (const Error& error) {
                   feedback_.report_failure("Could not save the code", error.what());
                 }
               });
}

}  // namespace spanlight::ui
