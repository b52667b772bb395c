// Opens the files of `torch.save` as a tree of scopes.
#pragma once

#include <string>

#include "importer/formats/container/bytes.h"
#include "importer/source_graph.h"

namespace spanlight::formats {

/// The tensors in the pickle of a PyTorch archive, whatever else it holds.
SourceModel read_tensor_tree(const Bytes& file);

/// A `state_dict` or a training checkpoint from `torch.save`. `path` is for messages.
SourceModel read_checkpoint(const Bytes& file, const std::string& path);

}  // namespace spanlight::formats
