#include "importer/formats/checkpoint.h"

#include <algorithm>

#include "importer/formats/tensor_tree.h"
#include "importer/formats/torch_save.h"

namespace spanlight::formats {

SourceModel read_tensor_tree(const Bytes& file) {
  TorchSave saved(file, "");
  return tensor_tree(saved.tensors(saved.root()));
}

SourceModel read_checkpoint(const Bytes& file, const std::string& path) {
  TorchSave saved(file, "");
  const PickleValue& root = saved.root();
  if (root.state != nullptr && root.state->find("_modules") != nullptr) {
    fail("'", path, "' is a pickled ", root.text,
         ", which holds no graph and loads only with its Python code; "
         "write a function that returns the model and run: spanlight export file.py:factory -o model.pt2");
  }
  const bool flat = !root.entries.empty() && std::ranges::all_of(root.entries, [](const auto& entry) {
    return entry.second->kind == PickleValue::Kind::Call && entry.second->text.starts_with("torch.");
  });
  return without_graph(tensor_tree(saved.tensors(saved.root())), flat ? "state_dict" : "checkpoint", path);
}

}  // namespace spanlight::formats
