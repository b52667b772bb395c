#include "ui/models/table_model.h"

#include <algorithm>

#include "ui/models/roles.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

QColor colour_of(std::optional<Severity> severity) {
  if (!severity) return theme().text;
  if (severity == Severity::Note) return theme().muted;
  return severity == Severity::Warning ? theme().warning : theme().error;
}

}  // namespace

void TableModel::set_listing(Listing listing) {
  beginResetModel();
  listing_ = std::move(listing);
  parts_.clear();
  sort_rows();
  endResetModel();
}

void TableModel::highlight(const Selection& selection, const Coverage& coverage) {
  if (listing_.items.parts) parts_ = listing_.items.parts(selection, coverage);
}

std::optional<int> TableModel::row_to_reveal() const {
  const auto best = std::ranges::max_element(order_, {}, [this](ChartItem item) { return part_of(item); });
  if (best == order_.end() || part_of(*best) <= 0) return std::nullopt;
  return static_cast<int>(best - order_.begin());
}

void TableModel::sort(int column, Qt::SortOrder direction) {
  beginResetModel();
  sorted_by_ = column;
  direction_ = direction;
  sort_rows();
  endResetModel();
}

void TableModel::sort_rows() {
  order_ = listing_.rows;
  if (sorted_by_ < 0 || sorted_by_ >= columnCount()) return;
  struct Keyed {
    std::pair<double, std::string> key;
    ChartItem item;
  };
  std::vector<Keyed> keyed;
  for (const ChartItem item : order_) {
    TableCell cell = listing_.cell(item, sorted_by_);
    keyed.push_back({{cell.number.value_or(0), cell.number ? "" : std::move(cell.text)}, item});
  }
  std::ranges::stable_sort(keyed, [this](const Keyed& left, const Keyed& right) {
    return direction_ == Qt::AscendingOrder ? left.key < right.key : right.key < left.key;
  });
  std::ranges::transform(keyed, order_.begin(), &Keyed::item);
}

int TableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(order_.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(listing_.columns.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const ChartItem item = item_in(index.row());
  const auto cell = [&] { return listing_.cell(item, index.column()); };
  switch (role) {
    case Qt::DisplayRole:
      return to_qt(cell().text);
    case Qt::ToolTipRole:
      return plain_tooltip(to_qt(listing_.tooltip ? listing_.tooltip(item) : cell().text));
    case Qt::TextAlignmentRole:
      return headerData(index.column(), Qt::Horizontal, role);
    case Qt::ForegroundRole:
      return outdated_ ? theme().muted : colour_of(cell().severity);
    case Qt::BackgroundRole:
      return is_highlighted(index.row()) ? QVariant(theme().selected()) : QVariant();
    case kMarksRole: {
      const std::optional<Hue> mark = cell().mark;
      return mark ? QVariantList{static_cast<int>(*mark)} : QVariantList();
    }
    case kPathRole:
      return listing_.columns[index.column()].is_path;
    case kBarRole:
      return cell().bar;
    default:
      return {};
  }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
  const TableColumn& column = listing_.columns[section];
  const char* arrow = direction_ == Qt::AscendingOrder ? " ↑" : " ↓";
  switch (role) {
    case Qt::DisplayRole:
      return QString(column.title) + (section == sorted_by_ ? arrow : "");
    case Qt::TextAlignmentRole:
      return static_cast<int>(Qt::AlignVCenter | (column.is_number ? Qt::AlignRight : Qt::AlignLeft));
    case Qt::InitialSortOrderRole:
      return column.is_number ? Qt::DescendingOrder : Qt::AscendingOrder;
    default:
      return {};
  }
}

}  // namespace spanlight::ui
