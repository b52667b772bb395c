// The frames, rows and buttons that several panels share.
#pragma once

#include <QString>
#include <functional>
#include <initializer_list>

class QHBoxLayout;
class QToolButton;
class QWidget;

namespace spanlight::ui {

class OpenModel;
class Results;

/// Puts a heading over a body, and returns the heading's row. A slim one is as tall as a table's header.
QHBoxLayout* lay_out_sheet(QWidget& sheet, QWidget* body, bool is_slim = false);

/// The page of a panel that has nothing to show yet: a sentence, and a button that can run the model.
QWidget* empty_page(const Results& results, const QString& sentence, const QString& button,
                    std::function<void()> act);

/// Hidden at first. It says that a result is outdated, and renews it.
QToolButton* outdated_button(const Results& results, const char* name, const QString& verb,
                             std::function<void()> act);

/// A row above a chart, which the first LineLabel fills.
QHBoxLayout* top_row(std::initializer_list<QWidget*> widgets);

/// A chart and a table side by side.
QWidget* halves(QWidget* chart, QWidget* table);

/// Where to offer to save something: beside the model, under its name and `ending`.
QString suggested_path(const OpenModel& model, const QString& ending);

}  // namespace spanlight::ui
