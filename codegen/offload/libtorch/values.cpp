#include "codegen/offload/libtorch/values.h"

#include <ATen/ScalarOps.h>
#include <ATen/core/jit_type.h>
#include <ATen/ops/from_blob.h>

#include "core/support/error.h"

namespace spanlight::libtorch {
namespace {

using c10::IValue;
using c10::TypeKind;

/// Where LibTorch keeps a quantized tensor's integers.
DType storage_dtype(DType dtype) {
  switch (dtype) {
    case DType::QUInt8:
      return DType::UInt8;
    case DType::QInt8:
      return DType::Int8;
    case DType::QInt32:
      return DType::Int32;
    default:
      return dtype;
  }
}

at::Tensor over_memory(const Tensor& tensor) {
  // The deleter holds the memory for as long as LibTorch does.
  return at::from_blob(
      tensor.data.get(), tensor.type.shape, [memory = tensor.data](void*) {},
      c10::TensorOptions(scalar_type_of(storage_dtype(tensor.type.dtype))));
}

class Coercion {
 public:
  explicit Coercion(const Operands& operands) : operands_(&operands) {}

  IValue operator()(const Attribute& value, const c10::TypePtr& type) const {
    if (const auto* object = value.get_if<Object>()) {
      require(object->handle != nullptr, object->description, " is not at hand");
      return *static_cast<const IValue*>(object->handle.get());
    }
    switch (type->kind()) {
      case TypeKind::OptionalType:
        return value.is_none() ? IValue() : (*this)(value, type->containedType(0));
      case TypeKind::TensorType:
        return tensor(value);
      case TypeKind::IntType:
      case TypeKind::SymIntType:
        return scalar(value).toLong();
      case TypeKind::FloatType:
      case TypeKind::SymFloatType:
        return scalar(value).toDouble();
      case TypeKind::BoolType:
      case TypeKind::SymBoolType:
        return scalar(value).toBool();
      case TypeKind::ComplexType:
        return scalar(value).toComplexDouble();
      case TypeKind::NumberType:
        return scalar(value);
      case TypeKind::StringType:
        return value.text();
      case TypeKind::DeviceObjType:
        return operands_->device;
      case TypeKind::ListType:
        return list(value.list(), type->containedType(0));
      case TypeKind::TupleType:
        return tuple(value.list(), type);
      case TypeKind::DictType:
        return dict(value.list(), type);
      default:
        return by_value(value);
    }
  }

 private:
  at::Scalar scalar(const Attribute& value) const {
    if (const auto* operand = value.get_if<Operand>()) return operands_->number(operand->index);
    if (const auto* flag = value.get_if<bool>()) return *flag;
    if (const auto* real = value.get_if<double>()) return *real;
    if (const auto* dtype = value.get_if<DType>()) return dtype_code(*dtype);
    if (const auto* complex = value.get_if<Complex>())
      return c10::complex<double>(complex->real, complex->imaginary);
    return value.integer();
  }

  at::Tensor tensor(const Attribute& value) const {
    if (const auto* operand = value.get_if<Operand>()) return operands_->tensor(operand->index);
    return value.is_none() ? at::Tensor() : at::native::wrapped_scalar_tensor(scalar(value));
  }

  IValue list(const Attribute::List& items, const c10::TypePtr& element) const {
    c10::impl::GenericList result(element);
    for (const Attribute& item : items) result.push_back((*this)(item, element));
    return result;
  }

  IValue tuple(const Attribute::List& items, const c10::TypePtr& type) const {
    require(items.size() == type->containedTypeSize(), "a tuple has ", items.size(), " items in place of ",
            type->containedTypeSize());
    std::vector<IValue> elements;
    for (const Attribute& item : items)
      elements.push_back((*this)(item, type->containedType(elements.size())));
    return c10::ivalue::Tuple::createNamed(std::move(elements), type->expect<c10::TupleType>());
  }

  /// From a list of pairs.
  IValue dict(const Attribute::List& pairs, const c10::TypePtr& type) const {
    c10::impl::GenericDict result(type->containedType(0), type->containedType(1));
    for (const Attribute& pair : pairs) {
      result.insert((*this)(pair.list().at(0), type->containedType(0)),
                    (*this)(pair.list().at(1), type->containedType(1)));
    }
    return result;
  }

  /// Where the schema allows several types.
  IValue by_value(const Attribute& value) const {
    if (value.is_none()) return {};
    if (value.get_if<Operand>()) return tensor(value);
    if (const auto* text = value.get_if<std::string>()) return *text;
    return scalar(value);
  }

  const Operands* operands_;
};

IValue argument_for(const c10::Argument& argument, const Attribute* given, const Operands& operands) {
  if (argument.name() == "pin_memory") return false;
  if (argument.name() == "device" &&
      argument.type()->isSubtypeOf(*c10::OptionalType::create(c10::DeviceObjType::get())) &&
      operands.device.is_meta()) {
    return operands.device;
  }
  if (!given) {
    if (const auto& fallback = argument.default_value()) return *fallback;
    fail("its argument '", argument.name(), "' is missing");
  }
  // `int[2] stride` also takes one number for all.
  const int32_t count = given->is_number() ? argument.N().value_or(0) : 0;
  return Coercion(operands)(count > 0 ? Attribute(Attribute::List(count, *given)) : *given, argument.type());
}

}  // namespace

c10::ScalarType scalar_type_of(DType dtype) { return static_cast<c10::ScalarType>(dtype_code(dtype)); }

TensorType type_of(const at::Tensor& tensor) {
  const std::optional<DType> dtype = dtype_from_code(static_cast<int64_t>(tensor.scalar_type()));
  if (!dtype)
    fail("it gives a tensor of ", c10::toString(tensor.scalar_type()), ", which Spanlight cannot hold");
  require(!tensor.is_nested(), "it gives a nested tensor, which Spanlight cannot hold");
  return {*dtype, tensor.sizes().vec(), {}};
}

at::Tensor to_torch(const Tensor& tensor) {
  return tensor.foreign ? *static_cast<const at::Tensor*>(tensor.foreign.get()) : over_memory(tensor);
}

Tensor from_torch(const at::Tensor& tensor) {
  Tensor result = Tensor::allocate(type_of(tensor));
  const bool is_strided = tensor.layout() == c10::kStrided;
  // Native code reads the plain elements, and LibTorch's next op gets the tensor as it was.
  if (tensor.is_quantized() || !is_strided) result.foreign = std::make_shared<at::Tensor>(tensor);
  over_memory(result).copy_(tensor.is_quantized() ? tensor.int_repr()
                            : is_strided          ? tensor
                                                  : tensor.to_dense());
  return result;
}

std::optional<at::Tensor> as_tensor(const c10::IValue& value) {
  if (value.isNone() || (value.isTensor() && !value.toTensor().defined())) return std::nullopt;
  if (value.isTensor()) return value.toTensor();
  require(value.isScalar(), "it gives a value that is neither a tensor nor a number (", value.tagKind(), ')');
  return c10::scalar_to_tensor(value.toScalar());
}

Operands Operands::of(const std::vector<Tensor>& tensors) {
  return {[&tensors](uint32_t index) { return to_torch(tensors.at(index)); },
          [&tensors](uint32_t index) { return to_torch(tensors.at(index)).item(); }};
}

std::vector<c10::IValue> arguments_for(const c10::FunctionSchema& schema, const Attributes& call,
                                       const Operands& operands, size_t first) {
  std::vector<IValue> stack;
  for (size_t index = first; index < schema.arguments().size(); ++index) {
    const c10::Argument& argument = schema.arguments()[index];
    const Attribute* given = call.find(argument_key(argument.name()));
    stack.push_back(argument_for(argument, given ? given : call.find(cat(index)), operands));
  }
  return stack;
}

c10::IValue with_own_tensors(const c10::IValue& value) {
  if (value.isTensor()) return value.toTensor().defined() ? value.toTensor().clone() : value;
  if (!value.isList()) return value;
  c10::impl::GenericList copy(value.toList().elementType());
  for (const IValue& item : value.toListRef()) copy.push_back(with_own_tensors(item));
  return copy;
}

}  // namespace spanlight::libtorch
