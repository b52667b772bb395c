// The frame that panels share: a heading over a body, and the labels that go in each.
#pragma once

#include "ui/charts/panel_parts.h"

namespace spanlight::ui {

template <typename Object>
Object* named(Object* object, const char* name) {
  object->setObjectName(name);
  return object;
}

LineLabel* quiet_line(const char* name);

/// Stands in for a panel's content while there is none.
QLabel* message_label();

/// Returns the heading's row. A slim one is as tall as a table's header.
QHBoxLayout* lay_out_sheet(QWidget& sheet, QWidget* body, bool is_slim = false);

}  // namespace spanlight::ui
