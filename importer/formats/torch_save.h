// Reads what `torch.save` writes, zipped or in the format from before PyTorch 1.6.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/ir/tensor.h"
#include "importer/formats/container/pickle.h"
#include "importer/formats/container/zip_archive.h"

namespace spanlight::formats {

struct SavedTensor {
  /// The keys and positions that lead to it, joined by dots.
  std::string name;
  /// Absent for a tensor whose class keeps its own kind of data: sparse, or a subclass.
  std::optional<TensorType> type;
  /// Null where there is no type, and for a meta or fake tensor.
  std::shared_ptr<const StoredTensor> data;
  /// `cuda:0`; `meta` also for a fake tensor.
  std::string device;
  /// The name of a dtype that the IR lacks. `type` and `data` are then of the tensor's bytes.
  std::string unknown_dtype;
  /// The tensors that a subclass wraps, each named by its attribute.
  std::vector<SavedTensor> parts;
};

/// The type of the tensor that a pickled call of `_rebuild_tensor` makes. `name` is for messages.
TensorType rebuilt_type(const PickleValue& call, const std::string& name);

class TorchSave {
 public:
  static bool is_legacy(std::string_view bytes);
  /// `label` keeps the keys of this file's tensors apart from those of others in one model.
  TorchSave(const Bytes& file, const std::string& label);

  const PickleValue& root() const { return pickle_->root(); }
  /// Every tensor within a value, in order, looking into containers and objects of any class.
  std::vector<SavedTensor> tensors(const PickleValue& value);

 private:
  void read_zipped(const ZipArchive& archive);
  void read_legacy(const Bytes& file);
  void visit(const PickleValue& value, const std::string& name, std::vector<SavedTensor>& found);
  std::optional<SavedTensor> as_tensor(const PickleValue& value, const std::string& name) const;
  SavedTensor rebuild(const PickleValue& call, const std::string& name) const;

  std::optional<Pickle> pickle_;
  std::unordered_map<std::string, LazyBytes> storages_;
  /// The containers that are being visited, and those found to hold no tensor.
  std::unordered_set<const PickleValue*> closed_;
  uint64_t depth_ = 0;
  /// The bytes of all that the visits have made.
  uint64_t made_ = 0;
  uint64_t pickle_size_ = 0;
};

}  // namespace spanlight::formats
