// The commands that record the open model in PyTorch, or take such a record from a file.
#pragma once

#include <QAction>
#include <string>

namespace spanlight::ui {

struct Document;
class Notices;

/// Their ids are `run.record`, `run.open_record` and `run.close_record`. They enable themselves, and post a
/// record's accounts among the notices.
QList<QAction*> make_record_actions(Document& document, Notices& notices, QWidget* window);

/// Sets the record in that file beside the open model, or says why it cannot.
void open_record(const std::string& path, Document& document, Notices& notices);

}  // namespace spanlight::ui
