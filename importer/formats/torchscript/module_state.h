// Turns a loaded module's attributes and constants into scopes, weights and plain arguments.
#pragma once

#include <ATen/core/ivalue.h>

#include <map>
#include <string>
#include <unordered_map>

#include "importer/formats/model_builder.h"

namespace spanlight::formats {

/// A module or other object is an Object that is described by its path.
Attribute as_object(const c10::IValue& value, std::string path);
/// What an Object holds, or null for any other attribute.
const c10::IValue* held_by(const Attribute& attribute);

class ModuleState {
 public:
  /// Adds the tree of scopes, with their parameters and buffers.
  ModuleState(ModelBuilder& builder, const c10::IValue& module);

  /// An attribute of an Object, at its current value. The caller may assign to it.
  Attribute& member(const Attribute& object, const std::string& name);
  /// A tensor that the module does not own becomes a weight called `name`, in `scope`. A dictionary remains
  /// an Object.
  Attribute convert(const c10::IValue& value, const std::string& name, ScopeId scope);
  /// The weights, scales, zero points and settings within packed parameters; nothing for any other value.
  const Attributes& unpacked(const Attribute& packed);

  /// Freezing turns the parameters into constants, and drops the `training` flag.
  bool is_frozen() const { return frozen_; }

 private:
  void add_module(const c10::ivalue::Object& module, ScopeId scope);
  Operand add_tensor(const at::Tensor& tensor, const std::string& name, WeightRole role, ScopeId scope);
  std::shared_ptr<const StoredTensor> stored(const at::Tensor& tensor, const std::string& name);
  void show_tensor(const at::Tensor& tensor, const std::string& name, ScopeId scope, Attributes& shown);
  ScopeId scope_around(std::string path) const;

  ModelBuilder& builder_;
  bool frozen_ = false;
  uint64_t listed_ = 0;
  /// By object and name, since several paths may lead to one object.
  std::map<std::pair<const void*, std::string>, Attribute> members_;
  /// By storage key.
  std::unordered_map<std::string, Operand> weights_;
  std::unordered_map<const void*, size_t> storage_numbers_;
  std::unordered_map<const void*, Attributes> unpacked_;
};

}  // namespace spanlight::formats
