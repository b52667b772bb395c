#include "ui/panels/passes_panel.h"

#include <QHBoxLayout>
#include <QHeaderView>
#include <QListWidget>
#include <QPushButton>
#include <QTreeWidget>
#include <algorithm>

#include "core/support/text.h"
#include "ui/logic/wording.h"
#include "ui/panels/diff_view.h"
#include "ui/state/appearance.h"
#include "ui/state/jobs.h"
#include "ui/state/open_model.h"
#include "ui/state/rule_editor.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

enum Column : uint8_t { kName, kNodes, kTime };

constexpr size_t kLongestStory = 200;

std::string why_not_run(const PassRecord& pass) {
  if (pass.state == PassRecord::State::Disabled) return "turned off";
  return pass.state == PassRecord::State::AboveLevel ? cat("needs -O", pass.level) : "not needed";
}

QTreeWidgetItem* row_of(const PassRecord& pass) {
  const bool has_run = pass.state == PassRecord::State::Ran;
  auto* row = new QTreeWidgetItem(
      {to_qt(pass.name), to_qt(has_run ? cat(pass.nodes_before, " → ", pass.nodes_after) : why_not_run(pass)),
       to_qt(has_run ? time_text(pass.milliseconds) : "")});
  row->setFlags(Qt::ItemIsEnabled | Qt::ItemIsSelectable);
  if (pass.can_be_disabled) row->setFlags(row->flags() | Qt::ItemIsUserCheckable);
  row->setToolTip(kName, plain_tooltip(to_qt(pass.description +
                                             (pass.can_be_disabled ? "" : " It cannot be turned off."))));
  for (const int column : {kNodes, kTime}) row->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
  return row;
}

/// A pass that has no switch lines up with those that do.
class PassDelegate final : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

 private:
  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    QStyleOptionViewItem cell = option;
    initStyleOption(&cell, index);
    if (index.siblingAtColumn(kTime).data().toString().isEmpty())
      cell.palette.setColor(QPalette::Text, theme().muted);
    if (index.column() == kName && !index.flags().testFlag(Qt::ItemIsUserCheckable)) {
      cell.features |= QStyleOptionViewItem::HasCheckIndicator;
      cell.checkState = Qt::PartiallyChecked;
    }
    option.widget->style()->drawControl(QStyle::CE_ItemViewItem, &cell, painter, option.widget);
  }
};

}  // namespace

PassesPanel::PassesPanel(OpenModel& model, RuleEditor& rules, SharedSelection& selection,
                         const Appearance& appearance, const Jobs& jobs, PassLog& log)
    : model_(model),
      rules_(rules),
      selection_(selection),
      appearance_(appearance),
      jobs_(jobs),
      log_(log),
      passes_(named(new QTreeWidget, "passes")),
      story_list_(named(new QListWidget, "story")),
      story_message_(named(message_label(), "story_message")),
      heading_(quiet_line("pass_heading")),
      show_stage_(new QPushButton("Show This Stage")),
      diff_(named(new DiffView(model, selection, appearance, this), "diff_view")) {
  passes_->setHeaderLabels({"Pass", "Nodes", "Time"});
  passes_->setRootIsDecorated(false);
  passes_->setUniformRowHeights(true);
  passes_->setItemDelegate(new PassDelegate(passes_));
  passes_->header()->setStretchLastSection(false);
  passes_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  passes_->header()->setSectionResizeMode(kName, QHeaderView::Stretch);
  for (const int column : {kNodes, kTime})
    passes_->headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
  addWidget(passes_);
  addWidget(make_story_side());
  addWidget(make_diff_side());
  setChildrenCollapsible(false);
  setSizes({2350, 2150, 5500});
  setFocusProxy(passes_);

  connect(passes_, &QTreeWidget::currentItemChanged, this, [this](const QTreeWidgetItem* row) {
    if (row != nullptr) choose(row->text(kName).toStdString());
  });
  connect(passes_, &QTreeWidget::itemChanged, this, [this](const QTreeWidgetItem* row) {
    ModelOptions edited = rules_.current();
    switch_pass(edited, row->text(kName).toStdString(), row->checkState(kName) == Qt::Checked);
    rules_.set(edited);
  });
  connect(&log, &PassLog::finished, this, &PassesPanel::list_passes);
  connect(&model, &OpenModel::changed, this, &PassesPanel::start_over);
  connect(&appearance, &Appearance::naming_changed, this, &PassesPanel::start_over);
  connect(&rules, &RuleEditor::changed, this, &PassesPanel::show_switches);
  connect(&model, &OpenModel::stage_changed, this, [this] { show_diff(false); });
  connect(&jobs, &Jobs::activity_changed, this, [this] { show_diff(false); });
  connect(passes_, &QTreeWidget::itemClicked, this, [this] { show_diff(true); });
  connect(&selection, &SharedSelection::changed, this,
          [this](const QObject* picker) { show_story(picker != this); });
}

QWidget* PassesPanel::make_story_side() {
  story_list_->setWordWrap(true);
  story_list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  story_list_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  story_list_->setResizeMode(QListView::Adjust);
  story_list_->setAccessibleName("What became of the selection");
  auto* body = new QWidget;
  auto* layout = new QVBoxLayout(body);
  layout->setContentsMargins(6, 4, 2, 0);
  layout->addWidget(story_list_);
  layout->addWidget(story_message_);
  auto* side = new QWidget;
  QLabel* title = quiet_line("story_title");
  title->setText("What became of the selection");
  title->setFont(text_font(12));
  lay_out_sheet(*side, body, true)->addWidget(title);
  connect(story_list_, &QListWidget::currentRowChanged, this, [this](int row) {
    if (row >= 0 && row < std::ssize(story_)) choose(story_[row].pass);
  });
  return side;
}

QWidget* PassesPanel::make_diff_side() {
  heading_->setFont(text_font(12));
  show_stage_->setFlat(true);
  show_stage_->setFont(text_font(12));
  show_stage_->setProperty("slim", true);
  connect(show_stage_, &QPushButton::clicked, this, [this] { model_.show_stage(pass_); });
  auto* side = new QWidget;
  QHBoxLayout* heading = lay_out_sheet(*side, diff_, true);
  heading->addWidget(heading_, 1);
  heading->addWidget(show_stage_);
  return side;
}

void PassesPanel::showEvent(QShowEvent* /*event*/) { start_over(); }

void PassesPanel::start_over() {
  diff_->show_message({});
  if (!isVisible()) return;
  log_.fetch();
  list_passes();
}

void PassesPanel::list_passes() {
  if (!isVisible()) return;
  // The old rows stay while the model is planned again, so that a switch holds still under the pointer.
  if (const PassReport* report = log_.answer()) {
    const QSignalBlocker quiet(passes_);
    for (int index = 0; index < std::ssize(report->passes); ++index) {
      std::unique_ptr<QTreeWidgetItem> row(row_of(report->passes[index]));
      if (index < passes_->topLevelItemCount()) {
        for (const int column : {kNodes, kTime})
          passes_->topLevelItem(index)->setText(column, row->text(column));
      } else {
        passes_->addTopLevelItem(row.release());
      }
    }
  }
  show_switches();
  show_story(pass_.empty() || log_.answer() == nullptr || !passes_->hasFocus());
  if (log_.answer() != nullptr) choose(pass_.empty() ? log_.answer()->passes.back().name : pass_);
  show_diff(true);
}

void PassesPanel::show_switches() {
  const QSignalBlocker quiet(passes_);
  const std::vector<std::string>& disabled = rules_.current().disabled_passes;
  for (int index = 0; index < passes_->topLevelItemCount(); ++index) {
    QTreeWidgetItem* row = passes_->topLevelItem(index);
    const bool is_off = std::ranges::count(disabled, row->text(kName).toStdString()) > 0;
    if (row->flags().testFlag(Qt::ItemIsUserCheckable))
      row->setCheckState(kName, is_off ? Qt::Unchecked : Qt::Checked);
  }
}

void PassesPanel::show_story(bool follows) {
  if (!isVisible()) return;
  story_ = log_.story(selection_.coverage(), appearance_.naming());
  const size_t count = story_.size();
  story_.resize(std::min(count, kLongestStory));
  const Origins& origins = model_.info()->origins;
  const bool is_one_layer = std::ranges::all_of(story_, [&](const StoryLine& line) {
    return origins[line.span].scope == origins[story_.front().span].scope;
  });
  story_list_->clear();
  for (const StoryLine& line : story_) {
    const bool needs_name = !is_one_layer && selection_.coverage().covers(line.span);
    story_list_->addItem(
        to_qt((needs_name ? origins.name(line.span, appearance_.naming()) + ": " : "") + line.text));
  }
  if (count > story_.size()) story_list_->addItem(to_qt(cat("and ", count - story_.size(), " more")));
  story_list_->setVisible(count > 0);
  story_message_->setVisible(count == 0);
  story_message_->setText(log_.answer() == nullptr       ? ""
                          : selection_.current().empty() ? "Select a layer to follow it through the passes."
                                                         : "No pass rewrote or removed its ops.");
  if (follows && count > 0) story_list_->setCurrentRow(0);
  if (follows) diff_->go_to_selection();
}

void PassesPanel::choose(const std::string& pass) {
  pass_ = pass;
  if (const auto rows = passes_->findItems(to_qt(pass), Qt::MatchExactly); !rows.isEmpty()) {
    const QSignalBlocker quiet(passes_);
    passes_->setCurrentItem(rows.front());
  }
  show_diff(true);
}

const PassRecord* PassesPanel::chosen() const {
  if (log_.answer() == nullptr) return nullptr;
  const auto found = std::ranges::find(log_.answer()->passes, pass_, &PassRecord::name);
  return found == log_.answer()->passes.end() ? nullptr : &*found;
}

void PassesPanel::show_diff(bool may_fetch) {
  if (!isVisible()) return;
  const PassRecord* pass = chosen();
  heading_->show_text(pass != nullptr ? pass->name + ": " + pass->description : "");
  show_stage_->setVisible(pass != nullptr && pass->state == PassRecord::State::Ran &&
                          model_.wanted_stage() != pass_);
  if (log_.state() == PassLog::State::Cancelled)
    return diff_->show_message("Stopped before the passes were listed.");
  if (pass == nullptr) return diff_->show_message(to_qt(log_.failure()));
  if (pass->state != PassRecord::State::Ran)
    return diff_->show_message(to_qt(cat("This pass did not run: ", why_not_run(*pass), '.')));
  const auto before = model_.stage_named(pass->stage_before);
  const auto after = model_.stage_named(pass->name);
  if (!before || !after) {
    if (may_fetch) {
      model_.fetch_stage(pass->stage_before);
      model_.fetch_stage(pass->name);
    }
    return diff_->show_message(jobs_.activity() != nullptr ? "Fetching the stages…"
                                                           : "Stopped. Click the pass to try again.");
  }
  diff_->compare(before, after);
}

}  // namespace spanlight::ui
