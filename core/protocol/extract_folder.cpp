#include "core/protocol/extract_folder.h"

#include <filesystem>
#include <fstream>

#include "core/support/error.h"

namespace spanlight {

void require_room_for_layer(const std::string& folder, const std::vector<NamedFile>& in_use) {
  require(!folder.empty(), "The folder to extract into has no name.");
  const std::filesystem::path root(folder);
  std::error_code ignored;
  require(!exists(root, ignored) || is_directory(root, ignored), '\'', folder,
          "' is a file, and a layer needs a folder.");
  std::vector<NamedFile> outputs;
  for (const char* name : {kLayerCodeFile, kLayerWeightsFile, kLayerInputsFile, kLayerOutputsFile})
    outputs.push_back({cat("the layer's ", name), root / name});
  require_separate_outputs(outputs, in_use);

  std::string first_line;
  if (is_regular_file(root / kLayerCodeFile, ignored))
    std::getline(std::ifstream(root / kLayerCodeFile), first_line);
  for (const NamedFile& output : outputs) {
    require(first_line == kLayerCodeFirstLine || !std::filesystem::exists(output.path, ignored), '\'',
            output.path, "' is not from an earlier extract, and would be lost. Name another folder.");
  }
}

}  // namespace spanlight
