// Reads what LibTorch does not tell of a TorchScript archive, or must know before it can load one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/tensor_type.h"
#include "importer/formats/container/zip_archive.h"

namespace spanlight::formats {

/// An argument that a model was traced with. The archive keeps its shapes, but not its values.
struct ExampleInput {
  std::optional<TensorType> tensor;
  /// Of a list, tuple or dictionary.
  std::vector<ExampleInput> parts;
  std::vector<std::string> keys;
};

/// One for each argument of `forward`. Empty where the model was not traced, or by an older PyTorch.
std::vector<ExampleInput> traced_inputs(const ZipArchive& archive);

/// The device of each stored tensor.
std::vector<std::string> saved_devices(const ZipArchive& archive);

/// The ops that the code calls as `ops.space.name`, each with the number of results that it takes from them.
std::map<std::string, size_t> called_ops(const ZipArchive& archive);

}  // namespace spanlight::formats
