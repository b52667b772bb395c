#include "ui/panels/kernel_panel.h"

#include <QAction>
#include <QComboBox>
#include <QHBoxLayout>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>
#include <algorithm>
#include <array>

#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "ui/dialogs/dialogs.h"
#include "ui/panels/code_view.h"
#include "ui/widgets/sheet.h"
#include "ui/widgets/widgets.h"
#include "ui/logic/wording.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr size_t kLongestList = 300;
constexpr const char* kStopped = "Stopped. Select the layer again to see its code.";

struct Form {
  std::string_view name;
  Language language;
  const char* extension;
};

constexpr std::array<Form, 6> kForms{{{"loops", Language::Loops, "loops"},
                                      {"llvm", Language::Llvm, "ll"},
                                      {"asm", Language::Assembly, "s"},
                                      {"opencl", Language::OpenCl, "cl"},
                                      {"ptx", Language::Ptx, "ptx"},
                                      {"", Language::Facts, "txt"}}};

const Form& form_of(const CodeText& code) {
  return *std::ranges::find(kForms.begin(), kForms.end() - 1, code.form, &Form::name);
}

/// Its first node is the anchor that the others were fused to.
const Node& anchor_of(const Stage::Entry& result) { return (*result.graph)[result.group->nodes.front()]; }

}  // namespace

KernelPanel::KernelPanel(Document& document)
    : document_(document),
      choice_(named(new QComboBox, "kernel_choice")),
      facts_(quiet_line("kernel_facts")),
      forms_(named(new QTabBar, "kernel_forms")),
      pages_(new QStackedWidget),
      code_(named(new CodeView, "kernel_code")),
      message_(named(message_label(), "kernel_message")),
      save_(named(new QAction(icon("save"), "Save &Kernel's Code…", this), "Save Kernel's Code")) {
  choice_->setAccessibleName("Kernel");
  choice_->setMaxVisibleItems(24);
  choice_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  forms_->setExpanding(false);
  forms_->setUsesScrollButtons(false);
  forms_->setProperty("segments", true);
  pages_->addWidget(message_);
  pages_->addWidget(code_);
  save_->setEnabled(false);
  save_->setIconVisibleInMenu(false);
  addAction(save_);
  auto* save_button = new QToolButton;
  save_button->setDefaultAction(save_);

  auto* first_row = new QHBoxLayout;
  first_row->addWidget(choice_, 1);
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
    form_ = shown_->forms.at(index).form;
    show_form();
  });
  connect(save_, &QAction::triggered, this, &KernelPanel::save);
  connect(&document, &Document::model_changed, this, &KernelPanel::start_over);
  connect(&document, &Document::activity_changed, this, [this] {
    if (document_.activity() == nullptr && is_waiting_) say(kStopped);
  });
  connect(&document, &Document::stage_changed, this, [this] {
    if (!stage_ && document_.stage_named(kFinalStage)) list_kernels();
  });
  connect(&document, &Document::times_changed, this, &KernelPanel::list_kernels);
  connect(&document, &Document::naming_changed, this, &KernelPanel::list_kernels);
  connect(&document, &Document::selection_changed, this, [this](const QObject* picker) {
    if (picker != this) list_kernels();
  });
}

void KernelPanel::showEvent(QShowEvent* /*event*/) { list_kernels(); }

void KernelPanel::start_over() {
  say({});
  kernels_.clear();
  stage_.reset();
  known_.clear();
  list_kernels();
}

std::vector<KernelPanel::Kernel> KernelPanel::kernels_of_selection() const {
  const Coverage& coverage = document_.coverage();
  std::vector<Kernel> kernels;
  std::unordered_map<const Group*, size_t> positions;
  const auto add = [&](const Stage::Entry& entry) {
    if (entry.group == nullptr) return;
    const auto [position, is_new] = positions.try_emplace(entry.group, kernels.size());
    if (is_new) kernels.push_back({stage_->find(entry.group->nodes.back())});
    if (coverage.covers(entry.node->home())) kernels[position->second].is_home = true;
  };
  if (document_.selection().empty()) std::ranges::for_each(stage_->entries(), add);
  for (const Stage::Entry* entry : coverage.entries_in(*stage_)) add(*entry);
  if (document_.timings() != nullptr && !document_.are_timings_outdated()) {
    std::unordered_map<std::string_view, Kernel*> by_name;
    for (Kernel& kernel : kernels) by_name[kernel.result->group->name] = &kernel;
    for (const KernelProfile& timed : document_.timings()->report.kernels) {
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
  if (!isVisible() || document_.ir_stages().empty()) return;
  choice_->clear();
  stage_ = document_.stage_named(kFinalStage);
  kernels_ = stage_ ? kernels_of_selection() : std::vector<Kernel>{};
  choice_->setEnabled(!kernels_.empty());
  if (!stage_) {
    say("Fetching the kernels…");
    is_waiting_ = true;
    return document_.fetch_stage(kFinalStage);
  }
  if (const Stage::Entry* focus = document_.selection().focused_in(*stage_)) {
    std::ranges::stable_partition(kernels_,
                                  [&](const Kernel& kernel) { return kernel.result->group == focus->group; });
  }
  const size_t count = kernels_.size();
  kernels_.resize(std::min(count, kLongestList));
  for (const Kernel& kernel : kernels_) {
    std::vector<std::string> parts{
        kernel.result->group->name,
        document_.model()->origins.name(anchor_of(*kernel.result).home(), document_.naming())};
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
  const Stage::Entry& result = *chosen()->result;
  Selection selection{.focus = anchor_of(result).id};
  for (const NodeId node : result.group->nodes) {
    for (const SpanId span : (*result.graph)[node].spans) {
      if (std::ranges::count(selection.spans, span) == 0) selection.spans.push_back(span);
    }
  }
  document_.select(std::move(selection), this);
  show_kernel();
}

void KernelPanel::show_kernel() {
  if (chosen() == nullptr) {
    return say(document_.selection().empty()
                   ? "This model needs no kernel."
                   : "The selection runs in no kernel: it is a view of other memory, a constant, or was "
                     "removed. The Passes tab tells which.");
  }
  const Stage::Entry& result = *chosen()->result;
  const auto code = known_.find(result.group->name);
  if (code == known_.end()) return fetch(result.group->name);

  std::vector<std::string> ops;
  for (const NodeId node : result.group->nodes) ops.push_back((*result.graph)[node].label());
  facts_->show_text(cat(code->second.device, " · ", code->second.backend, " · ", join(ops, " + ")));
  if (shown_ == &code->second) return;
  shown_ = &code->second;
  const QSignalBlocker quiet(forms_);
  while (forms_->count() > 0) forms_->removeTab(0);
  // Machine code goes by another name on each kind of device, and is the last form on all.
  const bool wants_machine_code = form_ == "asm" || form_ == "opencl" || form_ == "ptx";
  for (const CodeText& form : shown_->forms) forms_->addTab(to_qt(form.title));
  const auto same = std::ranges::find(shown_->forms, form_, &CodeText::form);
  const int fallback = wants_machine_code ? forms_->count() - 1 : 0;
  forms_->setCurrentIndex(same == shown_->forms.end() ? fallback
                                                      : static_cast<int>(same - shown_->forms.begin()));
  show_form();
}

void KernelPanel::fetch(const std::string& name) {
  say("Generating the code…");
  is_waiting_ = true;
  // Kernels that the user passes over meanwhile are never asked for.
  if (is_fetching_) return;
  is_fetching_ = document_.ask<KernelCode>(
      KernelCodeRequest{document_.options(), name, document_.threads()}, {"Generating " + name}, this,
      [this, name, revision = document_.revision()](KernelCode code) {
        is_fetching_ = false;
        if (revision == document_.revision()) known_[name] = std::move(code);
        if (isVisible()) show_kernel();
      },
      [this](const std::string& reason) {
        is_fetching_ = false;
        say(reason.empty() ? kStopped : to_qt(reason));
      });
}

void KernelPanel::show_form() {
  const CodeText& code = shown_->forms.at(forms_->currentIndex());
  code_->show_lines(to_qt(code.text).chopped(code.text.ends_with('\n') ? 1 : 0).split('\n'),
                    form_of(code).language);
  code_->setLineWrapMode(form_of(code).language == Language::Facts ? CodeView::WidgetWidth
                                                                   : CodeView::NoWrap);
  is_waiting_ = false;
  pages_->setCurrentWidget(code_);
  forms_->setEnabled(true);
  save_->setEnabled(true);
}

void KernelPanel::say(const QString& message) {
  shown_ = nullptr;
  is_waiting_ = false;
  message_->setText(message);
  facts_->show_text({});
  pages_->setCurrentWidget(message_);
  forms_->setEnabled(false);
  save_->setEnabled(false);
}

void KernelPanel::save() {
  const CodeText& code = shown_->forms.at(forms_->currentIndex());
  const QString name = to_qt(shown_->kernel).replace('/', '_') + '.' + form_of(code).extension;
  ask_for_file(this, {"Save the Kernel's Code", name, "All files (*)", true},
               [this, text = code.text](const QString& path) {
                 try {
                   document_.require_not_in_use({"the code", path.toStdString()});
                   write_file(path.toStdString(), text);
                   emit document_.succeeded("Saved " + path);
                 } catch (const Error& error) {
                   emit document_.failed("Could not save the code", error.what());
                 }
               });
}

}  // namespace spanlight::ui
