// The dialogs that ask for input shapes and for a model to import. Each deletes itself when it closes.
#pragma once

#include <QString>
#include <functional>

#include "core/protocol/messages.h"

class QLineEdit;
class QWidget;

namespace spanlight::ui {

/// `then` gets `options` with the shapes, or the file of inputs, that the user gave.
void ask_for_shapes(QWidget* parent, const ModelInfo& model, const ModelOptions& options,
                    std::function<void(const ModelOptions&)> then);

/// `weights` fills in that field, and may be empty.
void ask_for_import(QWidget* parent, const QString& weights, std::function<void(const ExportRequest&)> then);

/// A field for a path, with a button that opens a file dialog.
QLineEdit* path_field(const QString& placeholder, const QString& filter, bool is_output = false);

}  // namespace spanlight::ui
