#include "ui/charts/item_table.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <algorithm>

#include "ui/models/roles.h"
#include "ui/widgets/widgets.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

constexpr int kRowHeight = 21;
constexpr int kLeastSharedWidth = 140;

}  // namespace

class ItemTable::Rows final : public QAbstractTableModel {
 public:
  using QAbstractTableModel::QAbstractTableModel;

  Listing listing;
  std::vector<ChartItem> order;
  Parts parts;
  bool outdated = false;

  bool is_selected(ChartItem item) const { return item < parts.size() && parts[item] > 0; }

  void set(Listing next, int column, Qt::SortOrder direction) {
    beginResetModel();
    listing = std::move(next);
    parts.clear();
    arrange(column, direction);
    endResetModel();
  }

  void sort(int column, Qt::SortOrder direction) override {
    beginResetModel();
    arrange(column, direction);
    endResetModel();
  }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : std::ssize(order);
  }
  int columnCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : std::ssize(listing.columns);
  }

  QVariant data(const QModelIndex& index, int role) const override {
    if (!index.isValid()) return {};
    const ChartItem item = order[index.row()];
    const auto cell = [&] { return listing.cell(item, index.column()); };
    switch (role) {
      case Qt::DisplayRole:
        return to_qt(cell().text);
      case Qt::ToolTipRole:
        return plain_tooltip(to_qt(listing.tooltip(item)));
      case Qt::TextAlignmentRole:
        return headerData(index.column(), Qt::Horizontal, role);
      case Qt::ForegroundRole:
        return outdated ? theme().muted : colour_of(cell().severity);
      case Qt::BackgroundRole:
        return is_selected(item) ? QVariant(theme().selected()) : QVariant();
      case kMarksRole:
        return cell().mark ? QVariantList{static_cast<int>(*cell().mark)} : QVariantList();
      case kBarRole:
        return cell().bar;
      default:
        return {};
    }
  }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
    const TableColumn& column = listing.columns[section];
    switch (role) {
      case Qt::DisplayRole:
        return QString(column.title) + (section == sorted_by_ ? arrow_ : "");
      case Qt::TextAlignmentRole:
        return static_cast<int>(Qt::AlignVCenter | (column.is_number ? Qt::AlignRight : Qt::AlignLeft));
      case Qt::InitialSortOrderRole:
        return column.is_number ? Qt::DescendingOrder : Qt::AscendingOrder;
      default:
        return {};
    }
  }

 private:
  static QColor colour_of(std::optional<Severity> severity) {
    if (!severity) return theme().text;
    return *severity == Severity::Note ? theme().muted : theme().error;
  }

  void arrange(int column, Qt::SortOrder direction) {
    order = listing.rows;
    sorted_by_ = column;
    arrow_ = direction == Qt::AscendingOrder ? " ↑" : " ↓";
    if (column < 0 || column >= columnCount()) return;
    struct Keyed {
      std::pair<double, std::string> key;
      ChartItem item;
    };
    std::vector<Keyed> keyed;
    for (const ChartItem item : order) {
      TableCell cell = listing.cell(item, column);
      keyed.push_back({{cell.number.value_or(0), cell.number ? "" : std::move(cell.text)}, item});
    }
    std::ranges::stable_sort(keyed, [direction](const Keyed& left, const Keyed& right) {
      return direction == Qt::AscendingOrder ? left.key < right.key : right.key < left.key;
    });
    std::ranges::transform(keyed, order.begin(), &Keyed::item);
  }

  int sorted_by_ = -1;
  const char* arrow_ = "";
};

ItemTable::ItemTable() : rows_(new Rows(this)) {
  setModel(rows_);
  setItemDelegate(new CellDelegate(this));
  setSelectionMode(NoSelection);
  setShowGrid(false);
  setWordWrap(false);
  // Kernels and layers differ at their ends.
  setTextElideMode(Qt::ElideLeft);
  setFont(text_font(12));
  setTabKeyNavigation(false);
  setHorizontalScrollMode(ScrollPerPixel);
  horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
  horizontalHeader()->setSortIndicatorClearable(true);
  setSortingEnabled(true);
  verticalHeader()->hide();
  verticalHeader()->setMinimumSectionSize(kRowHeight);
  verticalHeader()->setDefaultSectionSize(kRowHeight);
  connect(this, &QAbstractItemView::pressed, this,
          [this](const QModelIndex& index) { on_pick(item_in(index.row())); });
  connect(this, &QAbstractItemView::doubleClicked, this, [this](const QModelIndex& index) {
    if (on_open) on_open(item_in(index.row()));
  });
}

ChartItem ItemTable::item_in(int row) const { return rows_->order.at(row); }

void ItemTable::set_listing(Listing listing) {
  const bool is_first = rows_->columnCount() == 0;
  rows_->set(std::move(listing), horizontalHeader()->sortIndicatorSection(),
             horizontalHeader()->sortIndicatorOrder());
  if (!is_first) return;
  for (int column = 0; column < rows_->columnCount(); ++column)
    setColumnWidth(column, rows_->listing.columns[column].width);
  share_spare_width();
}

/// Unlike a stretched column, these keep a width that can be read, and the table scrolls.
void ItemTable::share_spare_width() {
  const std::vector<TableColumn>& columns = rows_->listing.columns;
  const auto sharers = static_cast<int>(std::ranges::count(columns, 0, &TableColumn::width));
  int spare = viewport()->width();
  for (int column = 0; column < std::ssize(columns); ++column)
    spare -= columns[column].width == 0 ? 0 : columnWidth(column);
  for (int column = 0; column < std::ssize(columns); ++column) {
    if (columns[column].width == 0) setColumnWidth(column, std::max(spare / sharers, kLeastSharedWidth));
  }
}

void ItemTable::resizeEvent(QResizeEvent* event) {
  QTableView::resizeEvent(event);
  if (event->size().width() != event->oldSize().width()) share_spare_width();
}

void ItemTable::set_parts(Parts parts, bool reveal) {
  rows_->parts = std::move(parts);
  viewport()->update();
  const auto first =
      std::ranges::find_if(rows_->order, [this](ChartItem item) { return rows_->is_selected(item); });
  if (!reveal || first == rows_->order.end()) return;
  const QModelIndex index =
      rows_->index(static_cast<int>(first - rows_->order.begin()), std::max(columnAt(0), 0));
  selectionModel()->setCurrentIndex(index, QItemSelectionModel::NoUpdate);
  scrollTo(index, PositionAtTop);
}

void ItemTable::set_outdated(bool outdated) {
  rows_->outdated = outdated;
  viewport()->update();
}

void ItemTable::keyPressEvent(QKeyEvent* event) {
  const int row = currentIndex().row();
  if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) && row >= 0 && on_open)
    return on_open(item_in(row));
  QTableView::keyPressEvent(event);
  if (currentIndex().isValid() && currentIndex().row() != row) on_pick(item_in(currentIndex().row()));
}

}  // namespace spanlight::ui
