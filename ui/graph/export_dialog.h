// Asks where to export a graph, and tells how it went.
#pragma once

class QWidget;

namespace spanlight::ui {

class Feedback;
class GraphView;
class OpenModel;

/// Returns at once.
void ask_to_export(GraphView& view, const OpenModel& model, Feedback& feedback, QWidget* parent);

}  // namespace spanlight::ui
