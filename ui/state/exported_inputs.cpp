#include "ui/state/exported_inputs.h"

#include <QDateTime>
#include <QDir>
#include <QFileInfo>

namespace spanlight::ui {

ModelOptions with_exported_inputs(ModelOptions options) {
  const bool has_own_inputs = !options.samples_path.empty() || !options.inputs_path.empty() ||
                              !options.input_files.empty() || !options.shapes.empty() || options.seed;
  const QFileInfo model(QString::fromStdString(options.path));
  if (has_own_inputs || !model.isFile()) return options;
  const bool is_scripted = model.fileName().endsWith(".script.pt");
  const QString stem =
      is_scripted ? QFileInfo(model.completeBaseName()).completeBaseName() : model.completeBaseName();
  const auto beside = [&](const char* ending) {
    const QFileInfo file(model.dir().filePath(stem + ending));
    return file.isFile() && file.lastModified() >= model.lastModified() ? file.filePath().toStdString() : "";
  };
  options.samples_path = beside(".samples.npz");
  if (is_scripted) options.inputs_path = beside(".inputs.npz");
  return options;
}

bool blames_found_samples(const std::string& reason, const ModelOptions& options) {
  const std::string& samples = options.samples_path;
  return !samples.empty() && reason.find(samples) != std::string::npos &&
         samples == with_exported_inputs({.path = options.path}).samples_path;
}

}  // namespace spanlight::ui
