#include "ui/panels/note_editor.h"

#include <QAbstractTextDocumentLayout>
#include <QScopedValueRollback>
#include <algorithm>

#include "ui/logic/rules.h"
#include "ui/state/notes.h"
#include "ui/state/shared_selection.h"
#include "ui/style/theme.h"

namespace spanlight::ui {

NoteEditor::NoteEditor(const OpenModel& model, const SharedSelection& selection, Notes& notes)
    : model_(model), selection_(selection), notes_(notes) {
  setObjectName("note");
  setAccessibleName("Note");
  setToolTip("Workspaces keep notes, and a report shows them");
  setTabChangesFocus(true);
  document()->setDocumentMargin(8);
  connect(this, &QPlainTextEdit::textChanged, this, [this] {
    if (is_busy_ || !layer_) return;
    const QScopedValueRollback busy(is_busy_, true);
    notes_.set(*layer_, toPlainText().toStdString());
  });
  connect(document()->documentLayout(), &QAbstractTextDocumentLayout::documentSizeChanged, this,
          &NoteEditor::fit_height);
  connect(&model, &OpenModel::changed, this, &NoteEditor::show_note);
  connect(&selection, &SharedSelection::changed, this, &NoteEditor::show_note);
  connect(&notes, &Notes::changed, this, &NoteEditor::show_note);
  fit_height();
}

std::optional<std::string> NoteEditor::selected_layer() const {
  if (!model_.info()) return std::nullopt;
  const Origins& origins = model_.info()->origins;
  const Selection& selected = selection_.current();
  // Finding the layers of thousands of ops would slow every selection.
  constexpr size_t kMostSpans = 200;
  if (!selected.focus && selected.spans.size() > kMostSpans) return std::nullopt;
  const std::vector<std::string> paths = globs_of(origins, selected, model_.stage().get());
  if (paths.size() > 1) return std::nullopt;
  return paths.empty() ? "" : paths.front();
}

void NoteEditor::show_note() {
  if (is_busy_) return;
  const QScopedValueRollback busy(is_busy_, true);
  const bool is_same_layer = layer_ == selected_layer();
  layer_ = selected_layer();
  setReadOnly(!layer_);
  setPlaceholderText(!layer_           ? "Select one layer to add a note"
                     : layer_->empty() ? "Add a note on the model"
                                       : "Add a note on this layer");
  const QString note = layer_ ? to_qt(notes_.on(*layer_)) : QString();
  // Setting the text also forgets what could be undone, which belongs to the layer before.
  if (!is_same_layer || note != toPlainText()) setPlainText(note);
  moveCursor(QTextCursor::End);
}

void NoteEditor::fit_height() {
  constexpr int kMostLines = 6;
  // The layout of plain text counts its height in lines.
  const int lines = std::clamp(static_cast<int>(document()->size().height()), 1, kMostLines);
  setVerticalScrollBarPolicy(lines < kMostLines ? Qt::ScrollBarAlwaysOff : Qt::ScrollBarAsNeeded);
  setFixedHeight((lines * QFontMetrics(text_font(13)).lineSpacing()) +
                 (2 * static_cast<int>(document()->documentMargin())) + 4);
}

}  // namespace spanlight::ui
