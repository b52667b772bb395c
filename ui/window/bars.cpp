#include "ui/window/bars.h"

#include <QHBoxLayout>
#include <QMenu>
#include <QProgressBar>
#include <QTimer>
#include <QToolButton>

#include "core/protocol/progress_text.h"
#include "core/support/text.h"
#include "ui/logic/wording.h"
#include "ui/state/feedback.h"
#include "ui/state/jobs.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr qsizetype kLongestReason = 900;
constexpr int kProgressSteps = 1000;
constexpr int kWidestChoice = 120;
constexpr int kChoiceFrame = 42;
constexpr int kNewsMs = 6000;

void describe_stage(const StageIndex& stage, const Tally& tally, std::vector<std::string>& parts) {
  parts.push_back(plural(tally.ops, stage.is_source() ? "source op" : "op"));
  if (stage.is_source()) return;
  int64_t foreign = 0;
  int64_t kernels = 0;
  for (const StageIndex::Entry& entry : stage.entries()) {
    if (is_op(*entry.node) && entry.node->backend != kNative) ++foreign;
    if (entry.group != nullptr && entry.group->nodes.back() == entry.node->id) ++kernels;
  }
  parts.push_back(foreign == 0 ? "all native" : cat(foreign, " not native"));
  if (kernels > 0) parts.push_back(plural(kernels, "kernel"));
  if (tally.copies > 0) parts.push_back(plural(tally.copies, "copy", "copies"));
}

void describe_run(const RunReport& run, bool outdated, std::vector<std::string>& parts) {
  parts.push_back("compiled in " + time_text(run.compile_ms + run.prepare_ms));
  parts.push_back(cat("median ", time_text(run.median_ms), " of ", plural(std::ssize(run.runs_ms), "run"),
                      " on ", plural(run.threads, "thread"), run.machine.empty() ? "" : " of " + run.machine,
                      run.is_steady() ? "" : ", unsteady", outdated ? " (outdated)" : ""));
}

}  // namespace

MenuComboBox::MenuComboBox(QMenu* menu) : menu_(menu) {
  setMaxVisibleItems(30);
  setFocusPolicy(Qt::TabFocus);
}

void MenuComboBox::set_options(const std::vector<Option>& options, int current) {
  clear();
  // One of these actions may be the reason for this call.
  for (QAction* action : menu_->actions()) {
    menu_->removeAction(action);
    action->deleteLater();
  }
  for (const Option& option : options) {
    const int index = count();
    addItem(option.text);
    setItemData(index, plain_tooltip(option.tooltip), Qt::ToolTipRole);
    // A combo box keeps an item's flags in the role before the user's.
    if (!option.enabled) setItemData(index, 0, Qt::UserRole - 1);
    QAction* action = menu_->addAction(QString(option.text).replace('&', "&&"), this,
                                       [this, index] { emit activated(index); });
    action->setCheckable(true);
    action->setChecked(index == current);
    action->setEnabled(option.enabled);
  }
  setCurrentIndex(current);
  // Qt's own hint goes stale when the options change, and a model may name a program at any length.
  int widest = 0;
  for (const Option& option : options)
    widest = std::max(widest, fontMetrics().horizontalAdvance(option.text));
  setFixedWidth(std::min(widest, kWidestChoice) + kChoiceFrame);
  setEnabled(!options.empty());
  menu_->setEnabled(!options.empty());
}

Banner::Banner(const Feedback& feedback) {
  setObjectName("banner");
  QLabel* title = plain_label({}, "wrong");
  title->setFont(text_font(13, QFont::Medium));
  QLabel* detail = plain_label();
  detail->setObjectName("reason");
  detail->setWordWrap(true);
  detail->setTextInteractionFlags(Qt::TextSelectableByMouse);
  for (QLabel* label : {title, detail}) label->setSizePolicy({QSizePolicy::Ignored, QSizePolicy::Preferred});
  auto* dismiss = new QToolButton;
  dismiss->setIcon(icon("close"));
  dismiss->setToolTip("Dismiss");
  auto* words = new QVBoxLayout;
  words->setSpacing(2);
  words->addWidget(title);
  words->addWidget(detail);
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(14, 8, 8, 9);
  layout->addLayout(words, 1);
  layout->addWidget(dismiss, 0, Qt::AlignTop);
  hide();

  connect(dismiss, &QToolButton::clicked, this, &QWidget::hide);
  connect(&feedback, &Feedback::failure_dismissed, this, &QWidget::hide);
  connect(&feedback, &Feedback::succeeded, this, &QWidget::hide);
  connect(&feedback, &Feedback::failed, this,
          [this, title, detail](const QString& action, const QString& reason) {
            title->setText(action);
            detail->setText(reason.size() > kLongestReason ? reason.left(kLongestReason) + "…" : reason);
            detail->setToolTip(reason.size() > kLongestReason ? plain_tooltip(reason) : QString());
            show();
          });
}

StatusLine::StatusLine(const OpenModel& model, const Results& results, const Jobs& jobs,
                       const Feedback& feedback)
    : model_(model),
      results_(results),
      jobs_(jobs),
      summary_(plain_label({}, "quiet")),
      caveat_(plain_label({}, "alert")),
      activity_(plain_label()),
      progress_(new QProgressBar) {
  setSizeGripEnabled(false);
  setContentsMargins(8, 2, 10, 2);
  summary_->setObjectName("summary");
  caveat_->setObjectName("caveat");
  QLabel* news = plain_label();
  news->setObjectName("news");
  for (QLabel* label : {summary_, caveat_, news, activity_}) {
    label->setFont(text_font(12));
    label->setMinimumWidth(1);
  }
  progress_->setTextVisible(false);
  progress_->setFixedWidth(140);
  addPermanentWidget(summary_, 1);
  addPermanentWidget(caveat_);
  addPermanentWidget(news);
  addPermanentWidget(activity_);
  addPermanentWidget(progress_);
  show_activity();
  auto* fading = new QTimer(this);
  fading->setSingleShot(true);
  connect(fading, &QTimer::timeout, news, &QLabel::clear);
  connect(&feedback, &Feedback::succeeded, this, [this, news, fading](const QString& text) {
    news->setText(news->fontMetrics().elidedText(text, Qt::ElideMiddle, width() / 3));
    fading->start(kNewsMs);
  });
  connect(&model, &OpenModel::changed, this, &StatusLine::show_summary);
  connect(&model, &OpenModel::stage_changed, this, &StatusLine::show_summary);
  connect(&results, &Results::times_changed, this, &StatusLine::show_summary);
  connect(&results, &Results::outdated, this, &StatusLine::show_summary);
  connect(&jobs, &Jobs::activity_changed, this, &StatusLine::show_activity);
}

void StatusLine::show_summary() {
  const ModelInfo& model = *model_.info();
  std::vector<std::string> parts{model.format};
  if (!model.saved_device.empty()) parts.push_back("saved on " + model.saved_device);
  if (model_.stage()) describe_stage(*model_.stage(), model_.statistics().by_scope.front(), parts);
  std::vector<std::string> notes = model_.export_notes();
  if (model_.is_example()) notes.emplace_back("Example with random weights");
  if (model_.options().treat_as_eval) notes.emplace_back("Treated as eval");
  if (const RunReport* run = results_.last_run()) {
    describe_run(*run, results_.is_run_outdated(), parts);
    notes.insert(notes.end(), run->notes.begin(), run->notes.end());
  }
  summary_->setText(to_qt(join(parts, "  ·  ")));
  caveat_->setText(
      caveat_->fontMetrics().elidedText(to_qt(join(notes, "  ·  ")), Qt::ElideRight, width() / 3));
  caveat_->setToolTip(plain_tooltip(to_qt(join(notes, "\n"))));
}

void StatusLine::show_activity() {
  const Progress* progress = jobs_.activity();
  activity_->setVisible(progress != nullptr);
  progress_->setVisible(progress != nullptr);
  if (progress == nullptr) return;
  const bool is_counted = progress->total > 0;
  activity_->setText(fontMetrics().elidedText(to_qt(progress_text(*progress)), Qt::ElideMiddle, width() / 2));
  progress_->setRange(0, is_counted ? kProgressSteps : 0);
  if (is_counted) progress_->setValue(static_cast<int>(kProgressSteps * progress->done / progress->total));
}

}  // namespace spanlight::ui
