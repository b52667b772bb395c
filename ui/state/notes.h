// Holds the user's notes on the open model's layers.
#pragma once

#include <QObject>
#include <string>
#include <utility>

#include "core/workspace/layer_notes.h"

namespace spanlight::ui {

/// They go by path, and so outlast a reload, even one that takes their layer away.
class Notes final : public QObject {
  Q_OBJECT

 public:
  const LayerNotes& all() const { return notes_; }
  /// Empty where the layer has none.
  std::string on(const std::string& path) const {
    const auto note = notes_.find(path);
    return note == notes_.end() ? "" : note->second;
  }

  void set_all(LayerNotes notes) {
    if (notes == notes_) return;
    notes_ = std::move(notes);
    emit changed();
  }
  /// A blank text removes the note.
  void set(const std::string& path, const std::string& text) {
    LayerNotes notes = notes_;
    notes[path] = text;
    if (text.find_first_not_of(" \t\n") == std::string::npos) notes.erase(path);
    set_all(std::move(notes));
  }

 signals:
  void changed();

 private:
  LayerNotes notes_;
};

}  // namespace spanlight::ui
