#include "ui/models/table_model.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/support/text.h"
#include "ui/models/roles.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

TableCell place_cell(const std::string& device, Backend backend) {
  if (device.empty()) return {.text = "removed or folded", .mark = Hue::Grey};
  return {.text = cat(device, " · ", backend), .mark = hue_of(device, backend)};
}

QColor colour_of(Severity severity) {
  if (severity == Severity::Note) return theme().muted;
  return severity == Severity::Warning ? theme().warning : theme().error;
}

}  // namespace

Table offload_totals(const OffloadReport& report) {
  std::map<std::pair<std::string, Backend>, std::vector<SpanId>> by_place;
  for (const OffloadEntry& entry : report.entries) {
    by_place[{entry.device, entry.device.empty() ? kNative : entry.backend}].push_back(entry.span);
  }
  Table table{.columns = {{"Runs on"}, {"Ops", 96, true}}};
  for (const auto& [place, spans] : by_place) {
    const auto count = static_cast<double>(spans.size());
    TableCell name = place_cell(place.first, place.second);
    name.number = static_cast<double>(place.first.empty() ? by_place.size() : table.rows.size());
    table.rows.push_back(
        {{name, {cat(spans.size()), count, count / static_cast<double>(report.entries.size())}},
         {.spans = spans}});
  }
  return table;
}

Table offload_table(const Origins& origins, const OffloadReport& report, SpanNaming naming) {
  Table table{.columns = {{"Op", 120}, {"Layer", 200}, {"On", 150}, {"Pattern or reason"}}};
  for (const OffloadEntry& entry : report.entries) {
    const bool has_both = !entry.pattern.empty() && !entry.reason.empty();
    table.rows.push_back({{{entry.op, static_cast<double>(table.rows.size())},
                           {origins.name(entry.span, naming)},
                           place_cell(entry.device, entry.backend),
                           {cat(entry.pattern, has_both ? ": " : "", entry.reason)}},
                          {.spans = {entry.span}, .focus = entry.node}});
  }
  return table;
}

Table problem_table(const ModelInfo& model, SpanNaming naming) {
  static constexpr std::array kKinds{"Note", "Warning", "Error"};
  std::vector<Problem> problems = model.problems;
  std::ranges::stable_sort(problems, {}, [](const Problem& problem) {
    return std::pair(-static_cast<int>(problem.severity), problem.span);
  });
  Table table{.columns = {{"Kind", 84}, {"Layer", 280}, {"Problem"}}};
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

/// It signals no change, on which a sorting proxy would compare every row. The view repaints itself.
void TableModel::set_coverage(Coverage coverage) { coverage_ = std::move(coverage); }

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
    case kMarksRole:
      return cell.mark ? QVariantList{static_cast<int>(*cell.mark)} : QVariantList();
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
