// One call of an ATen op, as its converter sees it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "importer/aten/term.h"
#include "importer/interpreter/failures.h"
#include "importer/interpreter/heap.h"

namespace spanlight::aten {

/// An argument's name. A required one may also go by its position, since overloads name it differently.
struct Key {
  Key(const char* text) : name(text) {}
  Key(int index) : position(index) {}

  const char* name = nullptr;
  int position = 0;
};

/// PyTorch's rule for two tensors of the same kind.
DType promote(DType left, DType right);
/// The dtype itself for floats, and otherwise the default float.
DType as_float(DType dtype);
/// The dtype that holds a Python number.
DType dtype_of_number(const Attribute& number);
/// Reads a DType or c10's number for one.
DType dtype_of(const Attribute& value);

/// An accessor with a fallback gives that for an argument that is left out or None. One that is asked for a
/// number declines the call where it is known only at run time.
class OpCall {
 public:
  /// `arguments` hold plain lists and references to tensors. `wanted` says which returns are read.
  OpCall(Heap& heap, Builder& builder, const Attributes& arguments, std::vector<bool> wanted,
         bool treat_as_eval)
      : heap_(&heap),
        builder_(&builder),
        arguments_(&arguments),
        wanted_(std::move(wanted)),
        treat_as_eval_(treat_as_eval) {}

  Builder& builder() const { return *builder_; }
  bool wants(size_t result) const { return result < wanted_.size() && wanted_[result]; }

  bool has(Key key) const { return !(*this)[key].is_none(); }
  /// None where it is left out.
  const Attribute& operator[](Key key) const;
  /// The number that a scalar or a 0-d tensor is known to hold, or null.
  const Attribute* known(Key key) const { return heap_->known((*this)[key]); }
  /// Whether Python sees a number there, not a tensor.
  bool is_scalar(Key key) const;

  Term self() const { return tensor(0); }
  /// A number becomes a literal.
  Term tensor(Key key) const { return tensor_of((*this)[key]); }
  Term tensor(Key key, DType dtype) const;
  std::optional<Term> optional_tensor(Key key) const;
  std::vector<Term> tensors(Key key) const;
  Term tensor_of(const Attribute& value) const;
  const Geometry& geometry(Key key) const { return heap_->tensor((*this)[key]).geometry; }
  /// The dtype that PyTorch computes in for these operands, of which some may be left out.
  DType promoted(std::initializer_list<Key> keys) const;

  Attribute scalar(Key key, const Attribute& fallback = {}) const;
  /// The accessors for integers and lists of them decline a number so large that a converter's sums might
  /// overflow.
  int64_t integer(Key key) const { return bounded_integer(scalar(key)); }
  int64_t integer(Key key, int64_t fallback) const { return bounded_integer(scalar(key, fallback)); }
  double number(Key key) const { return scalar(key).number(); }
  double number(Key key, double fallback) const { return scalar(key, fallback).number(); }
  bool flag(Key key, bool fallback = false) const { return scalar(key, fallback).number() != 0; }
  std::string text(Key key, const std::string& fallback = {}) const;
  DType dtype(Key key, DType fallback) const;
  /// Empty where it is left out. A single number is a list of one.
  std::vector<int64_t> integers(Key key) const;
  /// One for each of `count` axes, from a list of that many, of one, or else from `fallback`. The product
  /// of two does not overflow.
  std::vector<int64_t> per_axis(Key key, int64_t count, const std::vector<int64_t>& fallback = {}) const;

  /// Whether to convert as in training, given the flag in the file. Notes that the model was saved so.
  bool trains(bool flag);
  /// Writes an argument other than the first, as batch norm does its statistics.
  void write(Key key, const Term& value) { writes_.emplace_back((*this)[key], value.value()); }
  /// Says that the result of an op that may give a view is a copy.
  void copies() { copies_ = true; }

  bool was_saved_in_training() const { return in_training_; }
  bool is_copy() const { return copies_; }
  /// Absent where the converter did not read the tensor.
  std::optional<Value> contents_read(const Attribute& tensor) const;
  const std::vector<std::pair<Attribute, Value>>& writes() const { return writes_; }

 private:
  Attribute scalar_of(const Attribute& value) const;
  static int64_t bounded_integer(const Attribute& number);

  Heap* heap_;
  Builder* builder_;
  const Attributes* arguments_;
  std::vector<bool> wanted_;
  bool treat_as_eval_;
  Attribute none_;
  /// Each tensor is read once, so that a view can be traced back to it.
  mutable std::map<uint32_t, Value> reads_;
  std::vector<std::pair<Attribute, Value>> writes_;
  bool in_training_ = false;
  bool copies_ = false;
};

}  // namespace spanlight::aten
