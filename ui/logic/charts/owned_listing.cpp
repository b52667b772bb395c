#include "ui/logic/charts/owned_listing.h"

#include <memory>
#include <numeric>

namespace spanlight::ui {
namespace {

/// A row that begins in the selection is a better place to go than one that many layers share.
float part_selected(const OwnedRow& row, const Coverage& coverage) {
  if (!coverage.covers_any(row.selection.spans)) return 0;
  return coverage.covers(row.selection.spans.front()) ? 1 : 0.5F;
}

}  // namespace

Listing owned_listing(std::vector<TableColumn> columns, std::vector<OwnedRow> rows) {
  const auto kept = std::make_shared<const std::vector<OwnedRow>>(std::move(rows));
  Listing listing{std::move(columns), std::vector<ChartItem>(kept->size())};
  std::iota(listing.rows.begin(), listing.rows.end(), 0);
  listing.cell = [kept](ChartItem item, int column) { return (*kept)[item].cells[column]; };
  listing.items.selection = [kept](ChartItem item) { return (*kept)[item].selection; };
  listing.items.parts = [kept](const Selection& /*selection*/, const Coverage& coverage) {
    Parts parts;
    for (const OwnedRow& row : *kept) parts.push_back(part_selected(row, coverage));
    return parts;
  };
  return listing;
}

}  // namespace spanlight::ui
