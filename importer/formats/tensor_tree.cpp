#include "importer/formats/tensor_tree.h"

#include <filesystem>
#include <utility>

#include "importer/formats/container/json.h"
#include "importer/formats/model_builder.h"
#include "importer/formats/stored_view.h"

namespace spanlight::formats {
namespace {

std::string shell_word(const std::string& text) {
  if (text.find_first_of(" \t\"'$&()*;<>?[]`|\\#!") == std::string::npos) return text;
  return cat('\'', join(split(text, '\''), "'\\''"), '\'');
}

/// These files do not tell buffers from parameters, but batch norm's are known by name.
WeightRole role_of(const std::string& name) {
  const bool statistic = name.ends_with("running_mean") || name.ends_with("running_var") ||
                         name.ends_with("num_batches_tracked");
  return statistic ? WeightRole::Buffer : WeightRole::Parameter;
}

}  // namespace

SourceModel tensor_tree(const std::vector<SavedTensor>& tensors) {
  ModelBuilder builder;
  std::vector<std::string> skipped;
  std::vector<std::string> as_bytes;
  for (const SavedTensor& tensor : tensors) {
    const std::string name = tensor.name.empty() ? "tensor" : tensor.name;
    builder.note_device(tensor.device);
    if (!tensor.type) {
      skipped.push_back(name);
      continue;
    }
    builder.add_weight(name, tensor.data ? tensor.data : seeded_weight(name, *tensor.type), role_of(name));
    if (!tensor.unknown_dtype.empty()) as_bytes.push_back(cat('\'', name, "' in ", tensor.unknown_dtype));
  }
  if (!skipped.empty()) {
    builder.add_problem(
        {Severity::Note, cat("Sparse tensors and those of special classes are not listed. There are ",
                             skipped.size(), ", such as '", skipped[0], "'.")});
  }
  if (!as_bytes.empty()) {
    builder.add_problem(
        {.message = cat("Tensors of types that Spanlight does not know are shown as their bytes. There are ",
                        as_bytes.size(), ", such as ", as_bytes[0], '.')});
  }
  return std::move(builder.model());
}

SourceModel without_graph(SourceModel model, std::string format, const std::string& path) {
  require(!model.values.empty(), "'", path,
          "' holds neither a graph nor any tensor. Save the model with `spanlight export`.");
  model.info.format = std::move(format);
  Problem problem = {
      .message = cat("This file holds tensors but no graph. Make a model from it and its Python code with: "
                     "spanlight export file.py:factory --weights ",
                     shell_word(path), " -o model.pt2"),
      .remedy = Remedy::Export};
  if (const std::string folder = std::filesystem::path(path).parent_path(); is_transformers_folder(folder)) {
    problem.message =
        "This file holds tensors but no graph. Make a model from its Hugging Face folder with: " +
        transformers_command(folder);
  }
  model.info.problems.insert(model.info.problems.begin(), problem);
  return model;
}

bool is_transformers_folder(const std::string& folder) {
  try {
    const JsonDocument config(map_file(std::filesystem::path(folder) / "config.json"));
    return config.root().find("model_type") != nullptr;
  } catch (const Error&) {
    return false;
  }
}

std::string transformers_command(const std::string& folder) {
  return cat("spanlight export ", shell_word("hf:" + (folder.empty() ? "." : folder)), " -o model.pt2");
}

}  // namespace spanlight::formats
