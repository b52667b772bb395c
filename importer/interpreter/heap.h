// The tensors and containers of the program being interpreted. This is where aliases are removed.
//
// The interpreter's values are Attributes, in which an Operand refers to an entry of the heap. A tensor is a
// view of a storage, and a storage holds the IR value of its latest contents. A view remembers the movement
// nodes that made it: a read after a write repeats them, and a write through it inverts them.
//
//   b = a[2:4]     b is a view of a's storage, with the one step `slice`
//   b.relu_()      the storage now holds update_slice(a, relu(slice(a))), and its version goes up
//   c = a * 2      reads that new value
//
// Where only a run tells whether two storages are one, they are possible aliases. A write to one invalidates
// the other, and the conversion gives up only if that one is read afterwards.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "importer/interpreter/regions.h"
#include "importer/interpreter/shared_vector.h"
#include "importer/interpreter/strides.h"

namespace spanlight {

/// How a 0-d value takes part in type promotion, and whether Python sees a tensor.
enum class TensorKind : uint8_t { Tensor, WrappedNumber, Number };

/// A node that makes a view of its first operand.
struct ViewStep {
  Node node;
  mutable std::shared_ptr<const ViewStep> previous;

  /// Releases a long chain step by step, where the default would recurse.
  ~ViewStep();
};

struct HeapTensor {
  uint32_t storage = 0;
  Geometry geometry;
  DType dtype = DType::Float32;
  TensorKind kind = TensorKind::Tensor;
  /// The last step from the storage to this tensor; null where it is the storage itself.
  std::shared_ptr<const ViewStep> view;
  /// The contents as of the storage's `version`, unless they are a weight or a known number.
  std::optional<Value> value;
  const SourceValue* weight = nullptr;
  uint32_t version = 0;

  TensorType type() const { return {dtype, geometry.shape, {}}; }
};

/// A copy of a tensor with sizes that only a run tells. Where those turn out so small that the tensor has at
/// most `most_elements`, PyTorch makes no copy, and a write to either shows in both.
struct SizeDependentAlias {
  Attribute own;
  Attribute other;
  int64_t most_elements = 0;
};

/// A code stands for (code - zero_point) * scale.
struct Grid {
  double scale = 1;
  int64_t zero_point = 0;
};

struct Storage {
  /// The tensor that covers it, which is never stale.
  HeapTensor base;
  /// The number that a 0-d storage is known to hold, and the op that made it.
  Attribute known;
  std::optional<SpanId> origin;
  /// Storages that may be this one, depending on the path that a run takes.
  std::vector<uint32_t> possible_aliases;
  std::vector<SizeDependentAlias> size_dependent_aliases;
  /// Whether a possible alias was written, so that the contents are not known.
  bool is_invalid = false;
  /// Set where PyTorch has a quint8 tensor, and this storage holds its codes.
  std::optional<Grid> grid;
};

/// A list, or with as many keys as items a dict.
struct Container {
  Attribute::List items;
  Attribute::List keys;
  bool is_dict = false;
  friend bool operator==(const Container&, const Container&) = default;
};

/// Copying a heap is cheap. Control flow keeps such a snapshot to go back to.
class Heap {
 public:
  explicit Heap(Regions& regions) : regions_(&regions) {}

  /// A tensor with its own storage, row-major unless `geometry` is given.
  Attribute add_tensor(Value value, TensorKind kind = TensorKind::Tensor,
                       std::optional<Geometry> geometry = {});
  /// A 0-d tensor that makes no node until something reads it.
  Attribute add_known(const Attribute& number, DType dtype, TensorKind kind, std::optional<SpanId> origin);
  /// With `tied`, another name for that weight.
  Attribute add_weight(const SourceValue& weight, Geometry geometry, const Attribute* tied);
  /// The view of `parent` that `steps` make, in order.
  Attribute add_view(const HeapTensor& parent, const std::vector<const Node*>& steps, Geometry geometry,
                     Value value);
  /// A weight as the view that `steps` make of the storage that it lies in within the file.
  Attribute add_weight_view(const SourceValue& weight, const HeapTensor& storage,
                            const std::vector<const Node*>& steps, Geometry geometry);
  Attribute add_container(Container container);

  /// Null where the value is something else.
  const HeapTensor* find_tensor(const Attribute& value) const;
  const Container* find_container(const Attribute& value) const;
  /// These two throw where the value is something else.
  const HeapTensor& tensor(const Attribute& value) const;
  Container& container(const Attribute& value);
  /// The items of a list or tuple.
  const Attribute::List& items(const Attribute& value) const;
  /// Throws where a walk through the value would pass a limit, as one through a list that holds itself does.
  void check_size_limits(const Attribute& value) const;
  /// The value with each container as a plain list, at any depth.
  Attribute flatten(const Attribute& value) const;
  /// A number, or the one that a 0-d tensor is known to hold; otherwise null.
  const Attribute* known(const Attribute& value) const;

  /// Null for anything but a tensor of codes.
  const Grid* grid(const Attribute& value) const;
  void set_grid(const Attribute& tensor, const Grid& grid);
  /// Only the ops that know about grids may read codes. Any other read throws NeedsQuantizedTensors.
  void allow_reading_codes(bool allowed) { may_read_codes_ = allowed; }

  /// The current contents, in the innermost region.
  Value read(const Attribute& tensor);
  /// `value` has the tensor's type, unless the tensor covers its storage.
  void write(const Attribute& tensor, Value value);
  /// Makes `tensor` another name for `other`, as `t_` and `squeeze_` do.
  void rebind(const Attribute& tensor, const Attribute& other);

  bool holds(Operand reference) const { return reference.index < entries_.size(); }
  size_t storage_count() const { return storages_.size(); }
  const Storage& storage(uint32_t index) const { return storages_.at(index); }
  /// A tensor that covers the storage.
  Attribute base_of(uint32_t storage);
  void mark_possible_aliases(uint32_t left, uint32_t right);
  void mark_size_dependent_aliases(const Attribute& original, const Attribute& copy, int64_t most_elements);
  /// The storage and its possible aliases.
  std::vector<uint32_t> possible_storages(uint32_t storage) const;
  /// Invalidates the storages that are invalid in a later snapshot.
  void invalidate_as_in(const Heap& later);
  void invalidate(uint32_t storage) { storages_.edit(storage).is_invalid = true; }
  /// The storages of an earlier snapshot that were written since. Gives up where a container changed.
  std::vector<uint32_t> written_since(const Heap& earlier) const;

 private:
  Attribute add(std::variant<HeapTensor, Container> entry);
  /// `origin` is the storage whose write this one follows from, or else the tensor's own.
  void write(const Attribute& tensor, Value value, uint32_t origin);
  void propagate_write(const SizeDependentAlias& alias, uint32_t written);
  Value read_storage(uint32_t index);
  Attribute flatten_checked(const Attribute& value) const;
  std::vector<Value> operands_of(const ViewStep& step, Value before);
  /// Repeats a step on the value before it.
  Value replay(const ViewStep& step, Value before);

  Regions* regions_;
  SharedVector<std::variant<HeapTensor, Container>> entries_;
  SharedVector<Storage> storages_;
  bool may_read_codes_ = false;
};

}  // namespace spanlight
