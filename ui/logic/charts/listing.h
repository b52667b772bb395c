// A table as plain data, whose cells are made only when they are seen or sorted by.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/model.h"
#include "ui/logic/charts/items.h"

namespace spanlight::ui {

struct TableColumn {
  const char* title = "";
  /// 0 shares out the room that is left.
  int width = 0;
  bool is_number = false;
  /// Paths differ at their ends, so one that is too long loses its start.
  bool is_path = false;
};

struct TableCell {
  std::string text;
  /// What it sorts by, where not by its text.
  std::optional<double> number;
  double bar = 0;
  std::optional<Severity> severity;
  /// A dot before the text.
  std::optional<Hue> mark;
};

struct Listing {
  std::vector<TableColumn> columns;
  /// In the order that they have while no column sorts them.
  std::vector<ChartItem> rows;
  std::function<TableCell(ChartItem, int column)> cell;
  /// Without it, a cell's tooltip is its own text.
  std::function<std::string(ChartItem)> tooltip;
  Items items;
};

}  // namespace spanlight::ui
