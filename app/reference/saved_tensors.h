// Builds a model's weights and inputs in LibTorch as the file lays them out.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <unordered_map>

#include "importer/source_graph.h"

namespace spanlight::reference {

/// Each tensor has the file's own storage, offset, sizes and strides, which LibTorch alone interprets. The
/// storages are copies, so one run of the model may write them.
class SavedTensors {
 public:
  explicit SavedTensors(const SourceModel& model);

  /// Weights that share a storage in the file share it here.
  at::Tensor weight(const SourceValue& value);
  /// The values of the model's input of that number, in the place of the file's example.
  at::Tensor input(size_t index, const Tensor& values) const;

 private:
  const SourceModel* model_;
  /// The storages that several weights share, by name. Each is undefined until one of them is asked for.
  std::unordered_map<std::string, at::Tensor> shared_;
};

}  // namespace spanlight::reference
