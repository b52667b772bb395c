#include "ui/widgets/linked_table.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <algorithm>

#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr int kRoomyRowHeight = 23;
constexpr int kCompactRowHeight = 21;
constexpr int kLeastSharedWidth = 140;

}  // namespace

LinkedTable::LinkedTable(SharedSelection& selection, const char* name, Look look)
    : selection_(selection), look_(look) {
  setObjectName(name);
  setModel(&rows_);
  setItemDelegate(new CellDelegate(this));
  setSelectionMode(NoSelection);
  setShowGrid(false);
  setWordWrap(false);
  setTabKeyNavigation(false);
  if (look == Look::Compact) {
    // Kernels and layers differ at their ends.
    setTextElideMode(Qt::ElideLeft);
    setFont(text_font(12));
    setHorizontalScrollMode(ScrollPerPixel);
  } else {
    setVerticalScrollMode(ScrollPerPixel);
  }
  horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
  horizontalHeader()->setSortIndicatorClearable(true);
  setSortingEnabled(true);
  const int row_height = look == Look::Compact ? kCompactRowHeight : kRoomyRowHeight;
  verticalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(row_height);
  verticalHeader()->setDefaultSectionSize(row_height);
  connect(this, &QAbstractItemView::pressed, this,
          [this](const QModelIndex& index) { pick(rows_.item_in(index.row())); });
  connect(this, &QAbstractItemView::doubleClicked, this,
          [this](const QModelIndex& index) { emit opened(rows_.item_in(index.row())); });
  connect(&selection, &SharedSelection::changed, this, &LinkedTable::follow_selection);
}

void LinkedTable::set_listing(Listing listing) {
  const bool is_first = rows_.columnCount() == 0;
  rows_.set_listing(std::move(listing));
  if (is_first) {
    for (int column = 0; column < rows_.columnCount(); ++column) {
      const int width = rows_.listing().columns[column].width;
      if (width > 0) setColumnWidth(column, width);
      if (width == 0 && look_ == Look::Roomy)
        horizontalHeader()->setSectionResizeMode(column, QHeaderView::Stretch);
    }
    share_spare_width();
  }
  follow_selection(nullptr);
}

void LinkedTable::set_outdated(bool outdated) {
  rows_.set_outdated(outdated);
  viewport()->update();
}

void LinkedTable::pick(ChartItem item) {
  const Items& items = rows_.listing().items;
  Selection picked = items.selection ? items.selection(item) : Selection{};
  if (!picked.empty()) selection_.select(std::move(picked), this);
}

void LinkedTable::follow_selection(const QObject* picker) {
  if (!isVisible()) return;
  rows_.highlight(selection_.current(), selection_.coverage());
  viewport()->update();
  const std::optional<int> row = picker == this ? std::nullopt : rows_.row_to_reveal();
  if (!row) return;
  const QModelIndex index = rows_.index(*row, std::max(columnAt(0), 0));
  selectionModel()->setCurrentIndex(index, QItemSelectionModel::NoUpdate);
  scrollTo(index, PositionAtTop);
}

void LinkedTable::share_spare_width() {
  if (look_ != Look::Compact) return;
  const std::vector<TableColumn>& columns = rows_.listing().columns;
  const auto sharers = static_cast<int>(std::ranges::count(columns, 0, &TableColumn::width));
  int spare = viewport()->width();
  for (int column = 0; column < std::ssize(columns); ++column)
    spare -= columns[column].width == 0 ? 0 : columnWidth(column);
  for (int column = 0; column < std::ssize(columns); ++column) {
    if (columns[column].width == 0) setColumnWidth(column, std::max(spare / sharers, kLeastSharedWidth));
  }
}

void LinkedTable::keyPressEvent(QKeyEvent* event) {
  const int row = currentIndex().row();
  const bool is_enter = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
  if (is_enter && row >= 0) return emit opened(rows_.item_in(row));
  QTableView::keyPressEvent(event);
  if (currentIndex().isValid() && currentIndex().row() != row) pick(rows_.item_in(currentIndex().row()));
}

void LinkedTable::resizeEvent(QResizeEvent* event) {
  QTableView::resizeEvent(event);
  if (event->size().width() != event->oldSize().width()) share_spare_width();
}

void LinkedTable::showEvent(QShowEvent* event) {
  QTableView::showEvent(event);
  follow_selection(nullptr);
}

}  // namespace spanlight::ui
