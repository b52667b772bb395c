#include "ui/models/table_model.h"

#include <algorithm>
#include <array>

#include "core/support/text.h"
#include "ui/models/roles.h"
#include "ui/state/wording.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

/// The layer that takes most of a kernel's time names it.
std::string chief_layer(const Origins& origins, const KernelProfile& kernel, SpanNaming naming) {
  if (kernel.shares.empty()) return {};
  return origins.name(std::ranges::max(kernel.shares, {}, &Share::fraction).span, naming);
}

TableCell rate_cell(int64_t amount, double milliseconds) {
  if (amount <= 0 || milliseconds <= 0) return {.number = 0};
  const double billions = static_cast<double>(amount) / milliseconds / 1e6;
  return {fixed(billions, 1), billions};
}

QColor colour_of(Severity severity) {
  if (severity == Severity::Note) return theme().muted;
  return severity == Severity::Warning ? theme().warning : theme().error;
}

}  // namespace

Table kernel_table(const Origins& origins, const Timings& timings, SpanNaming naming) {
  Table table{.columns = {{"Kernel"}, {"Layer"}, {"On"}, {"GFLOP/s", true}, {"GB/s", true}, {"Time", true}}};
  double slowest = 0;
  for (const KernelProfile& kernel : timings.report.kernels) slowest = std::max(slowest, kernel.median_ms);
  for (const KernelProfile& kernel : timings.report.kernels) {
    TableRow row{
        {{kernel.name, static_cast<double>(table.rows.size())},
         {chief_layer(origins, kernel, naming)},
         {cat(kernel.device, " · ", kernel.backend)},
         rate_cell(kernel.flops, kernel.median_ms),
         rate_cell(kernel.bytes, kernel.median_ms),
         {time_text(kernel.median_ms), kernel.median_ms, slowest > 0 ? kernel.median_ms / slowest : 0}},
        {.spans = kernel.spans}};
    if (!kernel.nodes.empty()) row.selection.focus = kernel.nodes.front();
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table problem_table(const ModelInfo& model, SpanNaming naming) {
  static constexpr std::array kKinds{"Note", "Warning", "Error"};
  std::vector<Problem> problems = model.problems;
  std::ranges::stable_sort(problems, {}, [](const Problem& problem) {
    return std::pair(-static_cast<int>(problem.severity), problem.span);
  });
  Table table{.columns = {{"Kind"}, {"Layer"}, {"Problem"}}};
  for (const Problem& problem : problems) {
    const auto grade = static_cast<size_t>(problem.severity);
    table.rows.push_back({{{kKinds.at(grade), -static_cast<double>(grade), 0, problem.severity},
                           {problem.span ? model.origins.name(*problem.span, naming) : "model"},
                           {problem.message}},
                          problem.span ? Selection::of(*problem.span) : Selection{}});
  }
  return table;
}

void TableModel::set_table(Table table) {
  beginResetModel();
  table_ = std::move(table);
  endResetModel();
}

void TableModel::set_coverage(Coverage coverage) {
  coverage_ = std::move(coverage);
  if (rowCount() > 0)
    emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1), {Qt::BackgroundRole});
}

int TableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_.rows.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_.columns.size());
}

QVariant TableModel::alignment_of(int column) const {
  return static_cast<int>(Qt::AlignVCenter |
                          (table_.columns[column].is_number ? Qt::AlignRight : Qt::AlignLeft));
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const TableCell& cell = table_.rows[index.row()].cells[index.column()];
  switch (role) {
    case Qt::DisplayRole:
      return to_qt(cell.text);
    case Qt::ToolTipRole:
      return plain_tooltip(to_qt(cell.text));
    case Qt::TextAlignmentRole:
      return alignment_of(index.column());
    case Qt::ForegroundRole:
      return cell.severity ? colour_of(*cell.severity) : theme().text;
    case Qt::BackgroundRole:
      return is_highlighted(index.row()) ? QVariant(theme().selected()) : QVariant();
    case kSortRole:
      return cell.number ? QVariant(*cell.number) : QVariant(to_qt(cell.text));
    case kBarRole:
      return cell.bar;
    default:
      return {};
  }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
  switch (role) {
    case Qt::DisplayRole:
      return table_.columns[section].title;
    case Qt::TextAlignmentRole:
      return alignment_of(section);
    case Qt::InitialSortOrderRole:
      return table_.columns[section].is_number ? Qt::DescendingOrder : Qt::AscendingOrder;
    default:
      return {};
  }
}

}  // namespace spanlight::ui
