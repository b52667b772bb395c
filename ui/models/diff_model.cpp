#include "ui/models/diff_model.h"

#include <array>

#include "core/support/text.h"
#include "ui/logic/wording.h"
#include "ui/models/roles.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

std::string last_segment(const std::string& path) {
  return path.empty() ? "model" : path.substr(path.rfind('.') + 1);
}

bool holds_number(int column) { return column >= DiffTreeModel::kValues && column <= DiffTreeModel::kTimeB; }

}  // namespace

void DiffTreeModel::set_report(std::shared_ptr<const DiffReport> report, bool only_changes) {
  beginResetModel();
  rows_.reset();
  report_ = std::move(report);
  const size_t count = report_ ? report_->layers.size() : 0;
  if (report_) rows_.emplace(*report_);
  std::vector<bool> is_listed(count, !only_changes);
  for (auto layer = static_cast<uint32_t>(count); layer-- > 0;) {
    const DiffLayer& row = report_->layers[layer];
    if (is_listed[layer] || !row.changes.empty() || is_parting(layer))
      is_listed[layer] = is_listed[row.parent] = true;
  }
  children_.assign(count, {});
  positions_.assign(count, std::nullopt);
  if (count > 0) positions_[0] = 0;
  for (uint32_t layer = 1; layer < count; ++layer) {
    if (!is_listed[layer]) continue;
    std::vector<uint32_t>& siblings = children_[report_->layers[layer].parent];
    positions_[layer] = static_cast<int>(siblings.size());
    siblings.push_back(layer);
  }
  endResetModel();
}

QModelIndex DiffTreeModel::index_of(uint32_t layer) const {
  while (!lists(layer)) layer = report_->layers[layer].parent;
  return createIndex(*positions_[layer], kLayer, layer);
}

QModelIndex DiffTreeModel::index(int row, int column, const QModelIndex& parent) const {
  if (!hasIndex(row, column, parent)) return {};
  return createIndex(row, column, parent.isValid() ? children_[parent.internalId()][row] : 0U);
}

QModelIndex DiffTreeModel::parent(const QModelIndex& index) const {
  if (!index.isValid() || index.internalId() == 0) return {};
  return index_of(report_->layers[index.internalId()].parent);
}

int DiffTreeModel::rowCount(const QModelIndex& parent) const {
  if (!parent.isValid()) return children_.empty() ? 0 : 1;
  return parent.column() == kLayer ? static_cast<int>(children_[parent.internalId()].size()) : 0;
}

std::string DiffTreeModel::name_text(uint32_t layer) const {
  const DiffLayer& row = report_->layers[layer];
  std::string name = last_segment(row.side().path);
  if (!row.a || !row.b || last_segment(row.b->path) == name) return name;
  return cat(name, " → ", last_segment(row.b->path));
}

std::string DiffTreeModel::change_text(uint32_t layer) const {
  const DiffLayer& row = report_->layers[layer];
  std::vector<std::string> words;
  for (const LayerChange change : row.changes) words.push_back(to_string(change));
  if (!words.empty()) return join(words, ", ");
  if (rows_->changes_within(layer) > 0) return cat(rows_->changes_within(layer), " within");
  if (row.a && row.b) return row.is_renumbered ? "renumbered" : "";
  return row.a ? "only in A" : "only in B";
}

std::string DiffTreeModel::text(uint32_t layer, int column) const {
  const DiffLayer& row = report_->layers[layer];
  switch (column) {
    case kLayer:
      return name_text(layer);
    case kChange:
      return change_text(layer);
    case kDetail:
      return row.detail;
    case kValues: {
      const std::string error =
          !row.error ? "" : (*row.error == 0 ? "equal" : number_text(100 * *row.error) + '%');
      return is_parting(layer) ? cat("part here", error.empty() ? "" : ": ", error) : error;
    }
    case kTimeA:
      return row.time && row.a ? time_text(row.time->before, row.time->is_before_estimate) : "";
    case kTimeB:
      return row.time && row.b ? time_text(row.time->after, row.time->is_after_estimate) : "";
    default:
      return row.time ? row.time->verdict() : "";
  }
}

std::string DiffTreeModel::tooltip(uint32_t layer, int column) const {
  const DiffLayer& row = report_->layers[layer];
  if (column != kLayer) return text(layer, column);
  const auto line = [](const char* name, const std::optional<LayerSide>& side) {
    return cat(name,
               side ? cat(side->path.empty() ? "the model" : side->path, "  ", side->class_name) : "none");
  };
  return cat(line("A: ", row.a), '\n', line("B: ", row.b));
}

QVariant DiffTreeModel::colour(uint32_t layer, int column) const {
  const DiffLayer& row = report_->layers[layer];
  if (column == kValues && is_parting(layer)) return theme().error;
  const bool is_quiet = (column == kChange && row.changes.empty()) ||
                        (column == kVerdict && row.time && !row.time->is_significant());
  return is_quiet ? theme().muted : theme().text;
}

QVariant DiffTreeModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const auto layer = static_cast<uint32_t>(index.internalId());
  const DiffLayer& row = report_->layers[layer];
  switch (role) {
    case Qt::DisplayRole:
      return to_qt(text(layer, index.column()));
    case Qt::ToolTipRole:
      return plain_tooltip(to_qt(tooltip(layer, index.column())));
    case Qt::ForegroundRole:
      return colour(layer, index.column());
    case Qt::TextAlignmentRole:
      return headerData(index.column(), Qt::Horizontal, role);
    case kNoteRole:
      return index.column() == kLayer ? to_qt(row.side().class_name) : QString();
    case kMarksRole: {
      QVariantList hues;
      for (const LayerChange change : row.changes) {
        if (index.column() == kChange) hues << static_cast<int>(category_of(change).hue);
      }
      return hues;
    }
    default:
      return {};
  }
}

QVariant DiffTreeModel::headerData(int section, Qt::Orientation orientation, int role) const {
  constexpr std::array kTitles{"Layer",     "Change",    "From A to B", "Values differ by",
                               "Time of A", "Time of B", "B is"};
  if (orientation != Qt::Horizontal || section < 0 || section >= kColumnCount) return {};
  if (role == Qt::DisplayRole) return kTitles.at(section);
  if (role == Qt::TextAlignmentRole)
    return static_cast<int>(Qt::AlignVCenter | (holds_number(section) ? Qt::AlignRight : Qt::AlignLeft));
  if (role == Qt::ToolTipRole && section == kValues)
    return "The root mean square of the difference, over B's own, at the end of the layer's last kernel";
  return {};
}

}  // namespace spanlight::ui
