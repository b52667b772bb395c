// Puts a model's weights and inputs into the heap as they lie in the file's storages.
//
// A tensor is usually a storage of its own. It becomes a view of all of the file's storage where that can
// show: where it overlaps another, or where the model calls `as_strided`, which may read around it. Until
// something writes the storage, a read still gives the tensor's own constant or input.
#pragma once

#include <deque>
#include <vector>

#include "importer/formats/stored_view.h"
#include "importer/interpreter/interpreter.h"

namespace spanlight {

/// Must live as long as the heap is in use.
class FileMemory {
 public:
  explicit FileMemory(Interpreter& interpreter);

  /// An input of its example's type takes that one's place in memory.
  Attribute add_input(const SourceInput& input, Value value);
  /// Sets each weight's entry of `environment`, which is indexed by source value.
  void add_weights(std::vector<Attribute>& environment);

 private:
  /// `weights` are the source values that lie in one storage.
  void add_weights_of_storage(const std::vector<uint32_t>& weights, std::vector<Attribute>& environment);
  /// Whether `as_strided` may read more of the storage than the tensor covers.
  bool exposes_rest_of_storage(const formats::StoredView& saved) const;
  /// A weight that stands for all of the storage that `member` lies in.
  const SourceValue& whole_storage(const SourceValue& member, const formats::StoredView& saved);

  Interpreter& interpreter_;
  Heap& heap_;
  const SourceModel& model_;
  bool reads_by_strides_;
  std::deque<SourceValue> storages_;
};

}  // namespace spanlight
