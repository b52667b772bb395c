// Asks where to export a graph, and tells how it went.
#pragma once

class QWidget;

namespace spanlight::ui {

class Feedback;
class GraphView;
class OpenModel;

/// Returns at once. The file is written on a thread named `export`, a child of the view, which waits for it
/// before it ends.
void ask_to_export(GraphView& view, const OpenModel& model, Feedback& feedback, QWidget* parent);

}  // namespace spanlight::ui
