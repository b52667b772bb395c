// The dialogs that ask for inputs, a model to import, a machine or a file. None blocks, and each deletes
// itself.
#pragma once

#include <QString>
#include <functional>

#include "core/options/worker_machine.h"
#include "core/protocol/messages.h"

class QLineEdit;
class QWidget;

namespace spanlight::ui {

/// `then` gets `options` with the shapes and the source of values that the user chose.
void ask_for_inputs(QWidget* parent, const ModelInfo& model, const std::vector<DynamicAxis>& axes,
                    const ModelOptions& options, std::function<void(const ModelOptions&)> then);

/// `weights` fills in that field, and may be empty.
void ask_for_import(QWidget* parent, const QString& weights, std::function<void(const ExportRequest&)> then);

/// `start` fills in the fields.
void ask_for_machine(QWidget* parent, const WorkerMachine& start,
                     std::function<void(const WorkerMachine&)> then);
/// `then` gets a path with `kHostPrefix`.
void ask_for_host_path(QWidget* parent, const WorkerMachine& machine,
                       std::function<void(const QString&)> then);

struct FileQuestion {
  QString title;
  /// A folder, or the file to suggest.
  QString start;
  QString filter;
  /// A name that is typed without an extension then gets that of `start`.
  bool is_output = false;
};

void ask_for_file(QWidget* parent, const FileQuestion& question, std::function<void(const QString&)> then);

/// A field for a path, with a button that opens a file dialog.
QLineEdit* path_field(const QString& placeholder, const QString& filter, bool is_output = false);

inline constexpr const char* kModelFilter =
    "Models and workspaces (*.pt2 *.pt *.pth *.ts *.jit *.torchscript *.bin *.ckpt *.safetensors "
    "*.spanlight);;All files (*)";

}  // namespace spanlight::ui
