// The model of a file that holds tensors and no graph: a tree of scopes, and advice on how to get a graph.
#pragma once

#include <string>
#include <vector>

#include "importer/formats/torch_save.h"
#include "importer/source_graph.h"

namespace spanlight::formats {

SourceModel tensor_tree(const std::vector<SavedTensor>& tensors);

/// Adds the command that makes a model from the file at `path`. Throws where there are no tensors either.
SourceModel without_graph(SourceModel model, std::string format, const std::string& path);

/// Whether the folder has a `config.json` of the transformers library.
bool is_transformers_folder(const std::string& folder);
/// `spanlight export hf:FOLDER -o model.pt2`
std::string transformers_command(const std::string& folder);

}  // namespace spanlight::formats
