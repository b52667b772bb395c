#include "ui/panels/diff_panel.h"

#include <QAction>
#include <QCheckBox>
#include <QFileInfo>
#include <QHeaderView>
#include <QPushButton>
#include <QScopedValueRollback>
#include <QToolButton>
#include <QTreeView>
#include <QVBoxLayout>

#include "core/support/text.h"
#include "ui/dialogs/dialogs.h"
#include "ui/logic/wording.h"
#include "ui/state/model_diff.h"
#include "ui/style/theme.h"
#include "ui/widgets/panel_parts.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

QToolButton* button_for(QAction* action, const char* name, const QString& text) {
  auto* button = named(new QToolButton, name);
  action->setIconText(text);
  button->setDefaultAction(action);
  return button;
}

}  // namespace

DiffPanel::DiffPanel(const OpenModel& model, ModelDiff& diff)
    : model_(model),
      diff_(diff),
      tree_(named(new QTreeView, "diff_tree")),
      verdict_(new LineLabel("diff_verdict")),
      notes_(quiet_line("diff_notes")),
      only_changes_(named(new QCheckBox("Only changes"), "diff_only_changes")),
      outdated_(named(new QToolButton, "diff_outdated")) {
  setProperty("sheet", true);
  add_commands();
  set_up_tree();
  addWidget(make_empty_page());
  addWidget(make_report_page());
  connect(only_changes_, &QCheckBox::toggled, this, &DiffPanel::list_rows);
  connect(outdated_, &QToolButton::clicked, this,
          [this] { diff_.compare_again(diff_.report()->run.has_value()); });
  connect(&diff, &ModelDiff::changed, this, &DiffPanel::show_report);
  connect(&diff, &ModelDiff::state_changed, this, &DiffPanel::refresh_state);
  connect(&diff, &ModelDiff::selection_changed, this, &DiffPanel::follow_selection);
  refresh_state();
}

void DiffPanel::add_commands() {
  choose_ = make_action("diff.choose", "&Diff With…", {"Ctrl+D"}, this, [this] { choose_other(); });
  run_ = make_action("diff.run", "Run &Both of the Diff", {"Ctrl+Shift+D"}, this,
                     [this] { diff_.compare_again(true); });
  close_ = make_action("diff.close", "&Close the Diff", {}, this, [this] { diff_.close(); });
  addActions({choose_, run_, close_});
}

void DiffPanel::set_up_tree() {
  tree_->setModel(&rows_);
  tree_->setItemDelegate(new CellDelegate(tree_));
  tree_->setSelectionMode(QAbstractItemView::ExtendedSelection);
  tree_->setUniformRowHeights(true);
  tree_->setIndentation(13);
  tree_->setContextMenuPolicy(Qt::CustomContextMenu);
  tree_->header()->setStretchLastSection(false);
  tree_->header()->setSectionResizeMode(DiffTreeModel::kDetail, QHeaderView::Stretch);
  for (int column = 0; const int width : {290, 130, 0, 140, 85, 85, 125})
    tree_->setColumnWidth(column++, width);
  connect(tree_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &DiffPanel::pick);
  connect(tree_, &QTreeView::clicked, this, &DiffPanel::pick);
  connect(tree_, &QWidget::customContextMenuRequested, this, [this](QPoint position) {
    pick();
    emit customContextMenuRequested(tree_->viewport()->mapTo(this, position));
  });
}

QWidget* DiffPanel::make_empty_page() {
  auto* page = new QWidget;
  auto* start = new QPushButton("Diff With…");
  connect(start, &QPushButton::clicked, choose_, &QAction::trigger);
  connect(choose_, &QAction::enabledChanged, start, &QWidget::setEnabled);
  auto* layout = new QVBoxLayout(page);
  layout->addStretch();
  layout->addWidget(
      plain_label("Find the layers that differ from those of another file or workspace.", "quiet"), 0,
      Qt::AlignHCenter);
  layout->addWidget(start, 0, Qt::AlignHCenter);
  layout->addStretch();
  return page;
}

QWidget* DiffPanel::make_report_page() {
  only_changes_->setChecked(true);
  outdated_->setProperty("alert", true);
  outdated_->setText("Outdated: compare again");
  outdated_->setToolTip("One of the files, the inputs or a rule has changed since");
  notes_->setFont(text_font(12));
  notes_->setContentsMargins(10, 1, 8, 3);
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(top_row({verdict_, outdated_, only_changes_, button_for(run_, "diff_run", "Run Both"),
                             button_for(choose_, "diff_choose", "Another File…"),
                             button_for(close_, "diff_close", "Close")}));
  layout->addWidget(tree_, 1);
  layout->addWidget(notes_);
  return page;
}

void DiffPanel::choose_other() {
  const QString beside = diff_.report() ? to_qt(diff_.other_path()) : suggested_path(model_, {});
  ask_for_file(window(), {"Diff With a Model or Workspace", QFileInfo(beside).path(), kModelFilter},
               [this](const QString& path) { diff_.compare_with(path.toStdString()); });
}

void DiffPanel::show_report() {
  const std::shared_ptr<const DiffReport>& report = diff_.report();
  setCurrentIndex(report ? 1 : 0);
  refresh_state();
  list_rows();
  if (!report) return;
  std::vector<std::string> notes{
      cat("A is ", model_.file_name().toStdString(), ", and B is ", base_name(diff_.other_path()), '.')};
  if (const std::optional<DiffRun>& run = report->run)
    notes.push_back(run->time.sentence() + (run->is_steady ? "." : ", on a busy machine."));
  notes.insert(notes.end(), report->notes.begin(), report->notes.end());
  verdict_->show_text(report->summary);
  notes_->show_text(join(notes, " "));
  for (int column = DiffTreeModel::kValues; column < DiffTreeModel::kColumnCount; ++column)
    tree_->setColumnHidden(column, !report->run);
}

/// With nothing that differs, all layers are listed, since an empty tree would say less.
void DiffPanel::list_rows() {
  const std::shared_ptr<const DiffReport>& report = diff_.report();
  const bool has_changes = report && (diff_.rows()->first_suspect() || report->have_nothing_in_common);
  const bool is_filtered = has_changes && only_changes_->isChecked();
  only_changes_->setEnabled(has_changes);
  {
    const QScopedValueRollback following(is_following_, true);
    rows_.set_report(report, is_filtered);
    is_filtered ? tree_->expandAll() : tree_->expandToDepth(0);
  }
  follow_selection(nullptr);
}

void DiffPanel::refresh_state() {
  const std::shared_ptr<const DiffReport>& report = diff_.report();
  const std::string refusal = report ? report->run_refusal : "";
  choose_->setEnabled(diff_.can_compare());
  run_->setEnabled(diff_.can_compare() && report && refusal.empty());
  run_->setToolTip(refusal.empty() ? "Find where the values part, and time both by layer (Ctrl+Shift+D)"
                                   : plain_tooltip(to_qt(refusal)));
  close_->setEnabled(report != nullptr);
  outdated_->setVisible(diff_.is_outdated());
  outdated_->setEnabled(diff_.can_compare());
}

void DiffPanel::pick() {
  if (is_following_ || !diff_.report()) return;
  std::vector<uint32_t> layers;
  for (const QModelIndex& index : tree_->selectionModel()->selectedRows())
    layers.push_back(index.internalId());
  diff_.select_rows(layers, this);
}

void DiffPanel::follow_selection(const QObject* picker) {
  if (picker == this) return;
  const QScopedValueRollback following(is_following_, true);
  QItemSelection selected;
  for (const uint32_t layer : diff_.selected_rows()) {
    if (rows_.lists(layer)) selected.select(rows_.index_of(layer), rows_.index_of(layer));
  }
  tree_->selectionModel()->select(selected, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
  if (selected.isEmpty()) return;
  tree_->selectionModel()->setCurrentIndex(selected.front().topLeft(), QItemSelectionModel::NoUpdate);
  tree_->scrollTo(selected.front().topLeft());
}

}  // namespace spanlight::ui
