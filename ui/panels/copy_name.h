// The command that puts the selected layers' paths on the clipboard.
#pragma once

#include <QAction>

namespace spanlight::ui {

class Feedback;
class OpenModel;
class SharedSelection;

/// A line for each layer, as a rule or `get_submodule` takes it. An op stands for its layer. The action
/// enables itself.
QAction* make_copy_name_action(const OpenModel& model, const SharedSelection& selection, Feedback& feedback,
                               QObject* parent);

}  // namespace spanlight::ui
