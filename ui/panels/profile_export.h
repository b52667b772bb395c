// The actions that write the last profile to a file.
#pragma once

#include <QList>

class QAction;
class QWidget;

namespace spanlight::ui {

class Appearance;
class Feedback;
class OpenModel;
class Results;

/// One for each format. They belong to `panel`.
QList<QAction*> profile_export_actions(QWidget& panel, const OpenModel& model, const Results& results,
                                       const Appearance& appearance, Feedback& feedback);

}  // namespace spanlight::ui
