#include "ui/panels/scope_panel.h"

#include <QLineEdit>
#include <QScopedValueRollback>
#include <QTreeView>
#include <QVBoxLayout>

#include "ui/logic/memory_text.h"
#include "ui/logic/precisions.h"
#include "ui/models/roles.h"
#include "ui/panels/scope_columns.h"
#include "ui/state/appearance.h"
#include "ui/state/footprint.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

/// An op that many layers share, such as a mask, does not unfold them all.
constexpr qsizetype kMostRevealedRows = 6;
/// Further rows only look selected.
constexpr qsizetype kMostSelectedRows = 48;

}  // namespace

ScopePanel::ScopePanel(const OpenModel& model, const Footprint& footprint, const Results& results,
                       SharedSelection& selection, const Appearance& appearance)
    : model_(model),
      footprint_(footprint),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      filter_(new QLineEdit),
      tree_(new QTreeView) {
  shown_.setSourceModel(&rows_);
  shown_.setSortRole(kSortRole);
  shown_.setFilterRole(kFilterRole);
  shown_.setFilterCaseSensitivity(Qt::CaseInsensitive);
  shown_.setRecursiveFilteringEnabled(true);
  filter_->setObjectName("filter");
  filter_->setPlaceholderText("Filter by name or class");
  filter_->addAction(icon("search"), QLineEdit::LeadingPosition);
  filter_->setClearButtonEnabled(true);
  set_up_tree();

  setProperty("sheet", true);
  setAttribute(Qt::WA_StyledBackground);
  auto* top = new QVBoxLayout;
  top->setContentsMargins(8, 8, 8, 4);
  top->addWidget(filter_);
  auto* layout = new QVBoxLayout(this);
  layout->setContentsMargins({});
  layout->setSpacing(0);
  layout->addLayout(top);
  layout->addWidget(tree_);

  connect(tree_, &QWidget::customContextMenuRequested, this, [this](QPoint position) {
    pick();
    emit customContextMenuRequested(tree_->viewport()->mapTo(this, position));
  });
  connect(filter_, &QLineEdit::textChanged, this, &ScopePanel::apply_filter);
  connect(tree_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &ScopePanel::pick);
  // A row that is highlighted as an op's layer does not change when it is clicked, yet the click picks it.
  connect(tree_, &QTreeView::clicked, this, &ScopePanel::pick);
  connect(&model, &OpenModel::changed, this, &ScopePanel::show_model);
  connect(&model, &OpenModel::stage_changed, this,
          [this, shown = std::weak_ptr<const StageIndex>()]() mutable {
            // The signal also tells of stages that other views have fetched, and new figures sort the tree
            // again.
            if (std::exchange(shown, model_.stage()).lock() != model_.stage()) show_figures();
          });
  connect(&footprint, &Footprint::changed, this, &ScopePanel::show_memory);
  connect(&results, &Results::times_changed, this, &ScopePanel::show_figures);
  connect(&results, &Results::torch_times_changed, this, &ScopePanel::show_figures);
  connect(&results, &Results::outdated, this, &ScopePanel::show_figures);
  connect(&selection, &SharedSelection::changed, this, &ScopePanel::follow_selection);
}

void ScopePanel::set_up_tree() {
  tree_->setObjectName("scopes");
  tree_->setModel(&shown_);
  tree_->setItemDelegate(new CellDelegate(tree_));
  tree_->setSelectionMode(QAbstractItemView::ExtendedSelection);
  tree_->setUniformRowHeights(true);
  tree_->setContextMenuPolicy(Qt::CustomContextMenu);
  tree_->setIndentation(13);
  tree_->setSortingEnabled(true);
  tree_->sortByColumn(ScopeModel::kName, Qt::AscendingOrder);
  columns_ = new ScopeColumns(*tree_);
}

void ScopePanel::focus_filter() {
  filter_->setFocus();
  filter_->selectAll();
}

void ScopePanel::show_notes(const LayerNotes& notes) {
  rows_.set_notes(notes);
  tree_->viewport()->update();
}

void ScopePanel::showEvent(QShowEvent* /*event*/) {
  if (std::exchange(was_shown_, true) || !model_.info()) return;
  show_model(false);
}

void ScopePanel::show_model(bool same_file) {
  if (!was_shown_) return;
  const QScopedValueRollback following(is_following_, true);
  if (same_file && rows_.has_rows_of(model_.info()->origins)) return show_figures();
  rows_.set_model(model_.info());
  if (!same_file) filter_->clear();
  show_figures();
  apply_filter();
}

void ScopePanel::show_figures() {
  if (!was_shown_) return;
  const QScopedValueRollback following(is_following_, true);
  rows_.set_figures(model_.shared_statistics(), results_.timings(), results_.are_timings_outdated(),
                    appearance_.hues());
  rows_.set_torch_times(results_.torch_times());
  show_memory();
}

void ScopePanel::show_memory() {
  if (!was_shown_) return;
  const QScopedValueRollback following(is_following_, true);
  rows_.set_memory(footprint_.memory());
  choose_columns();
}

void ScopePanel::choose_columns() {
  using enum ScopeColumns::Interest;
  const Tally& whole = model_.statistics().by_scope.front();
  const bool has_ir = !model_.ir_stages().empty();
  const std::string precision = precision_text(whole);
  const bool shows_precision =
      !precision.empty() && (precision != kPlainPrecision || !model_.options().precisions.empty());
  const MemoryUse* memory = footprint_.memory().get();
  const bool is_all_float32 = memory == nullptr || dtype_text(memory->by_scope.front()) == "f32";
  ScopeColumns::Interests interests{};
  interests.fill(Usual);
  if (is_all_float32 && !shows_precision) interests[ScopeModel::kDtype] = Little;
  if (!has_ir) interests[ScopeModel::kFlops] = interests[ScopeModel::kPlacement] = None;
  if (!model_.stage()) interests[ScopeModel::kOps] = None;
  if (!shows_precision) interests[ScopeModel::kPrecision] = None;
  if (results_.timings() == nullptr) interests[ScopeModel::kTime] = None;
  if (results_.torch_times() == nullptr) interests[ScopeModel::kTorchTime] = None;
  columns_->set_placement_width(whole.places.size() > 2 ? 42 : 28);
  columns_->set_interests(interests);
}

/// Expands the model, and below it each layer that holds most of it.
void ScopePanel::expand_main_line() {
  const int column = model_.stage() ? ScopeModel::kOps : ScopeModel::kParameters;
  const auto size_of = [&](const QModelIndex& index) {
    return index.siblingAtColumn(column).data(kSortRole).toDouble();
  };
  QModelIndex main = shown_.index(0, 0);
  const double total = size_of(main);
  while (main.isValid()) {
    tree_->expand(main);
    const QModelIndex parent = std::exchange(main, {});
    for (int row = 0; row < shown_.rowCount(parent); ++row) {
      if (2 * size_of(shown_.index(row, 0, parent)) > total) main = shown_.index(row, 0, parent);
    }
  }
}

void ScopePanel::apply_filter() {
  const QScopedValueRollback following(is_following_, true);
  shown_.setFilterFixedString(filter_->text().trimmed());
  if (filter_->text().trimmed().isEmpty()) {
    tree_->collapseAll();
    expand_main_line();
  } else {
    tree_->expandAll();
  }
  follow_selection(nullptr);
}

void ScopePanel::pick() {
  if (is_following_) return;
  QModelIndexList rows;
  for (const QModelIndex& index : tree_->selectionModel()->selectedIndexes()) {
    if (index.column() == ScopeModel::kName) rows.push_back(shown_.mapToSource(index));
  }
  selection_.select(rows_.selection_of(rows), this);
}

void ScopePanel::follow_selection(const QObject* picker) {
  if (!was_shown_) return;
  const QModelIndexList sources = rows_.indexes_of(selection_.current());
  rows_.set_highlight(picker == this ? QModelIndexList() : sources);
  tree_->viewport()->update();
  if (picker == this) return;
  const QScopedValueRollback following(is_following_, true);
  QItemSelection rows;
  for (const QModelIndex& source : sources) {
    if (rows.size() == kMostSelectedRows) break;
    const QModelIndex index = shown_.mapFromSource(source);
    if (!index.isValid()) continue;
    rows.select(index, index);
    if (rows.size() > kMostRevealedRows) continue;
    for (QModelIndex above = index.parent(); above.isValid(); above = above.parent()) tree_->expand(above);
  }
  tree_->selectionModel()->select(rows, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
  if (rows.isEmpty()) return;
  tree_->selectionModel()->setCurrentIndex(rows.front().topLeft(), QItemSelectionModel::NoUpdate);
  tree_->scrollTo(rows.front().topLeft());
}

}  // namespace spanlight::ui
