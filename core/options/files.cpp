#include "core/options/files.h"

namespace spanlight {

InputFile parse_input_file(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || text.find('/') < equals) return {"", text};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::vector<NamedFile> files_read(const ModelOptions& options) {
  std::vector<NamedFile> files{{"the model", options.path}};
  if (!options.inputs_path.empty()) files.push_back({"the input file", options.inputs_path});
  for (const std::string& input : options.input_files)
    files.push_back({"the input file", parse_input_file(input).path});
  for (const std::string& library : options.op_libraries) files.push_back({"the op library", library});
  return files;
}

std::vector<NamedFile> files_named(const Workspace& workspace) {
  std::vector<NamedFile> files = files_read(workspace.options);
  for (const std::string& library : workspace.unconfirmed_libraries)
    files.push_back({"the op library", library});
  return files;
}

}  // namespace spanlight
