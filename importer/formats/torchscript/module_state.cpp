#include "importer/formats/torchscript/module_state.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/class_type.h>
#include <ATen/core/function.h>

#include <algorithm>
#include <utility>

#include "core/runtime/foreign.h"
#include "importer/formats/stored_view.h"
#include "importer/limits.h"

namespace spanlight::formats {
namespace {

/// Quantized, sparse and oneDNN tensors are not, and only LibTorch can use them.
bool is_plain(const at::Tensor& tensor) {
  return tensor.defined() && tensor.layout() == at::kStrided && !tensor.is_quantized() &&
         !tensor.is_nested() && dtype_from_code(static_cast<int64_t>(tensor.scalar_type()));
}

bool is_packed(const c10::IValue& value) {
  if (!value.isObject()) return false;
  const std::string name = value.toObjectRef().name();
  return name.starts_with("__torch__.torch.classes.quantized.") ||
         name.starts_with("__torch__.torch.classes.rnn.");
}

/// A recurrent cell has no `unpack`, but its state holds the packed layers that do.
void collect_tensors(const c10::IValue& value, std::vector<at::Tensor>& tensors) {
  if (value.isTensor()) {
    if (value.toTensor().defined()) tensors.push_back(value.toTensor());
  } else if (value.isTuple()) {
    for (const c10::IValue& element : value.toTupleRef().elements()) collect_tensors(element, tensors);
  } else if (value.isList()) {
    for (const c10::IValue& element : value.toListRef()) collect_tensors(element, tensors);
  } else if (is_packed(value)) {
    const auto type = value.toObjectRef().type();
    torch::jit::Function* method = type->findMethod("unpack");
    if (method == nullptr) method = type->findMethod("__getstate__");
    if (method != nullptr) collect_tensors((*method)({value}), tensors);
  }
}

}  // namespace

Attribute as_object(const c10::IValue& value, std::string path) {
  return Object{std::move(path), std::make_shared<c10::IValue>(value)};
}

const c10::IValue* held_by(const Attribute& attribute) {
  const auto* object = attribute.get_if<Object>();
  return object == nullptr ? nullptr : static_cast<const c10::IValue*>(object->handle.get());
}

ModuleState::ModuleState(ModelBuilder& builder, const c10::IValue& module)
    : builder_(builder), frozen_(!module.toObjectRef().type()->hasAttribute("training")) {
  add_module(module.toObjectRef(), kRootScope);
}

void ModuleState::add_module(const c10::ivalue::Object& module, ScopeId scope) {
  // A module that is shared gets a scope on each path to it.
  limits::kNodes.check(builder_.origins().scopes().size());
  limits::kNesting.check(std::ranges::count(builder_.origins()[scope].path, '.'));
  const auto type = module.type();
  builder_.origins().set_class_name(scope, type->name()->name());
  for (size_t slot = 0; slot < type->numAttributes(); ++slot) {
    const std::string& name = type->getAttributeName(slot);
    const std::string path = nested_name(builder_.origins()[scope].path, name);
    const c10::IValue& value = module.getSlot(slot);
    if (value.isModule()) {
      add_module(value.toObjectRef(), builder_.origins().add_child(scope, name));
    } else if (value.isTensor() && is_plain(value.toTensor()) &&
               (type->is_parameter(slot) || type->is_buffer(slot))) {
      const Operand weight = add_tensor(
          value.toTensor(), path, type->is_buffer(slot) ? WeightRole::Buffer : WeightRole::Parameter, scope);
      members_.emplace(std::pair(&module, name), weight);
    }
  }
}

std::shared_ptr<const StoredTensor> ModuleState::stored(const at::Tensor& tensor, const std::string& name) {
  const DType dtype = *dtype_from_code(static_cast<int64_t>(tensor.scalar_type()));
  const TensorType type{dtype, tensor.sizes().vec()};
  const auto owner = std::make_shared<c10::Storage>(tensor.storage());
  if (owner->data() == nullptr && tensor.numel() > 0) return seeded_weight(name, type);
  const size_t number =
      storage_numbers_.emplace(owner->unsafeGetStorageImpl(), storage_numbers_.size()).first->second;
  const Bytes bytes{{static_cast<const char*>(owner->data()), owner->nbytes()}, owner};
  return stored_view(name, {cat(number), bytes.view.size(), [bytes] { return Bytes(bytes); }},
                     {type, tensor.strides().vec(), tensor.storage_offset()});
}

Operand ModuleState::add_tensor(const at::Tensor& tensor, const std::string& name, WeightRole role,
                                ScopeId scope) {
  const Operand weight = builder_.add_weight(name, stored(tensor, name), role, scope);
  builder_[weight].type->strides.assign(tensor.strides().begin(), tensor.strides().end());
  weights_.emplace(builder_[weight].weight->key, weight);
  return weight;
}

ScopeId ModuleState::scope_around(std::string path) const {
  for (;;) {
    if (const auto scope = builder_.origins().find_scope(path)) return *scope;
    const size_t dot = path.rfind('.');
    if (dot == std::string::npos) return kRootScope;
    path.resize(dot);
  }
}

Attribute& ModuleState::member(const Attribute& object, const std::string& name) {
  const std::string& parent = object.get_if<Object>()->description;
  const std::string path = nested_name(parent, name);
  const c10::ivalue::Object& owner = held_by(object)->toObjectRef();
  const c10::IValue value = owner.getAttr(name);
  const auto [found, is_new] = members_.try_emplace({&owner, name});
  // A shared module goes by the path on which the code reaches it.
  if (is_new || value.isModule()) found->second = convert(value, path, scope_around(parent));
  return found->second;
}

Attribute ModuleState::convert(const c10::IValue& value, const std::string& name, ScopeId scope) {
  if (value.isNone() || (value.isTensor() && !value.toTensor().defined())) return {};
  if (value.isBool()) return value.toBool();
  if (value.isInt()) return value.toInt();
  if (value.isDouble()) return value.toDouble();
  if (value.isComplexDouble()) return Complex{value.toComplexDouble().real(), value.toComplexDouble().imag()};
  if (value.isString()) return value.toStringRef();
  if (value.isDevice()) return value.toDevice().str();
  if (value.isTensor() && is_plain(value.toTensor())) {
    // A list such as an LSTM's `_flat_weights` holds the parameters again.
    const auto known = weights_.find(stored(value.toTensor(), name)->key);
    if (known != weights_.end()) return known->second;
    return add_tensor(value.toTensor(), name, frozen_ ? WeightRole::Parameter : WeightRole::Constant, scope);
  }
  if (!value.isList() && !value.isTuple()) return as_object(value, name);
  // Lists may hold each other many times over, and each gets a copy.
  limits::kNesting.check(std::ranges::count(name, '.'));
  Attribute::List elements;
  for (const c10::IValue& element :
       value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef()) {
    limits::kPickleSteps.check(++listed_);
    elements.push_back(convert(element, cat(name, '.', elements.size()), scope));
  }
  return elements;
}

void ModuleState::show_tensor(const at::Tensor& tensor, const std::string& name, ScopeId scope,
                              Attributes& shown) {
  const auto show = [&](const std::string& key, const at::Tensor& values, WeightRole role) {
    if (is_plain(values))
      shown.set(key, add_tensor(values, nested_name(builder_.origins()[scope].path, key), role, scope));
  };
  show(name, tensor.is_quantized() ? tensor.int_repr() : tensor, WeightRole::Parameter);
  if (!tensor.is_quantized()) return;
  if (tensor.qscheme() == at::kPerTensorAffine) {
    shown.set(name + "_scale", tensor.q_scale());
    shown.set(name + "_zero_point", tensor.q_zero_point());
  } else {
    show(name + "_scale", tensor.q_per_channel_scales(), WeightRole::Buffer);
    show(name + "_zero_point", tensor.q_per_channel_zero_points(), WeightRole::Buffer);
  }
}

const Attributes& ModuleState::unpacked(const Attribute& packed) {
  const c10::IValue* value = held_by(packed);
  if (value == nullptr || !is_packed(*value)) return unpacked_[nullptr];
  const auto [found, is_new] = unpacked_.try_emplace(&value->toObjectRef());
  if (!is_new) return found->second;

  // The weights go by their layer's name, not by that of the helper modules that hold them.
  std::string path = packed.get_if<Object>()->description;
  path.resize(std::min(
      {path.size(), path.find("._packed_params"), path.starts_with("_packed_params") ? 0 : path.size()}));
  const ScopeId scope = scope_around(path);
  std::vector<at::Tensor> tensors;
  collect_tensors(*value, tensors);
  std::unordered_map<std::string, int> uses;
  for (const at::Tensor& tensor : tensors) {
    const std::string kind = tensor.dim() > 1 ? "weight" : "bias";
    const int earlier = uses[kind]++;
    show_tensor(tensor, earlier == 0 ? kind : cat(kind, '_', earlier), scope, found->second);
  }
  // A packed convolution holds its settings too.
  for (const char* setting : {"stride", "padding", "dilation", "groups"}) {
    if (torch::jit::Function* method = value->toObjectRef().type()->findMethod(setting))
      found->second.set(cat("weight_", setting), convert((*method)({*value}), setting, scope));
  }
  return found->second;
}

}  // namespace spanlight::formats
