// The field in which the user writes a note on the selected layer.
#pragma once

#include <QPlainTextEdit>
#include <optional>
#include <string>

namespace spanlight::ui {

class Notes;
class OpenModel;
class SharedSelection;

/// An op stands for its home, and no selection for the model.
class NoteEditor final : public QPlainTextEdit {
 public:
  NoteEditor(const OpenModel& model, const SharedSelection& selection, Notes& notes);

 private:
  /// Absent where several layers are selected.
  std::optional<std::string> selected_layer() const;
  void show_note();
  void fit_height();

  const OpenModel& model_;
  const SharedSelection& selection_;
  Notes& notes_;
  std::optional<std::string> layer_;
  /// Set while the text and the notes are brought into line, in either direction.
  bool is_busy_ = false;
};

}  // namespace spanlight::ui
