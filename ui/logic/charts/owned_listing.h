// Makes a listing of rows that are written out in advance, for a table that stands beside no chart.
#pragma once

#include <string>
#include <vector>

#include "ui/logic/charts/listing.h"

namespace spanlight::ui {

struct OwnedRow {
  std::vector<TableCell> cells;
  /// What picking it selects.
  Selection selection;
};

Listing owned_listing(std::vector<TableColumn> columns, std::vector<OwnedRow> rows);

}  // namespace spanlight::ui
