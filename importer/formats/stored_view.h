// Makes weights that are read on demand: from a strided view of a file's bytes, or from a seed.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/ir/tensor.h"
#include "importer/formats/container/zip_archive.h"

namespace spanlight::formats {

/// Strides and offset count elements.
struct View {
  TensorType type;
  std::vector<int64_t> strides;
  int64_t offset = 0;
};

/// Where a tensor lies in its file. It is the `load` of a StoredTensor that `stored_view` made.
struct StoredView {
  std::string name;
  LazyBytes storage;
  View view;

  Tensor operator()() const;
  /// All of the storage, as one axis of the view's dtype.
  std::shared_ptr<const StoredTensor> whole_storage() const;
};

/// Null for a tensor that no file holds.
inline const StoredView* find_view(const StoredTensor& tensor) { return tensor.load.target<StoredView>(); }

/// Throws where a size is negative or the whole could not be held in memory. `name` is for the message.
TensorType checked_type(const std::string& name, DType dtype, Shape shape);

/// Checks now that the view lies within `storage`. Loading it maps the bytes where they are row-major and
/// aligned, and otherwise copies them.
std::shared_ptr<const StoredTensor> stored_view(const std::string& name, LazyBytes storage, View view);

/// Stands in for a weight that the file has no data for, at a scale that keeps a model's values finite.
std::shared_ptr<const StoredTensor> seeded_weight(const std::string& name, const TensorType& type);

/// A weight that can be looked at, but throws `reason` when it is loaded.
std::shared_ptr<const StoredTensor> unreadable_weight(const std::string& name, const TensorType& type,
                                                      std::string reason);

}  // namespace spanlight::formats
