#include "app/reference/recorded_arguments.h"

#include <ATen/core/Tensor.h>
#include <ATen/core/jit_type.h>

#include <array>
#include <utility>

#include "core/support/error.h"

namespace spanlight::reference {
namespace {

Attribute torch_constant(const std::string& name) { return Object{"torch." + name, nullptr}; }

bool takes_number(c10::TypeKind kind) {
  using Kind = c10::TypeKind;
  return kind == Kind::IntType || kind == Kind::SymIntType || kind == Kind::FloatType ||
         kind == Kind::SymFloatType || kind == Kind::BoolType || kind == Kind::SymBoolType ||
         kind == Kind::NumberType;
}

/// LibTorch has plain numbers for these.
std::optional<Attribute> enumerated(int64_t number, c10::TypeKind kind) {
  constexpr std::array kMemoryFormats{"contiguous_format", "preserve_format", "channels_last",
                                      "channels_last_3d"};
  constexpr std::array kLayouts{"strided",    "sparse_coo", "sparse_csr", "_mkldnn",
                                "sparse_csc", "sparse_bsr", "sparse_bsc"};
  if (kind == c10::TypeKind::MemoryFormatType) return torch_constant(kMemoryFormats.at(number));
  if (kind == c10::TypeKind::LayoutType) return torch_constant(kLayouts.at(number));
  if (kind != c10::TypeKind::ScalarTypeType) return std::nullopt;
  return torch_constant(std::string(c10::getDtypeNames(static_cast<c10::ScalarType>(number)).first));
}

Attribute python_value(const c10::IValue& value, const c10::TypePtr& type,
                       const std::function<Operand(const at::Tensor&)>& number_of) {
  const c10::TypeKind kind = type->kind();
  if (value.isNone() || (value.isTensor() && !value.toTensor().defined())) return {};
  if (kind == c10::TypeKind::OptionalType) return python_value(value, type->containedType(0), number_of);
  if (kind == c10::TypeKind::DeviceObjType || value.isDevice()) return torch_constant("device(\"cpu\")");
  if (value.isTensor()) {
    return takes_number(kind) ? python_value(value.toTensor().item(), type, number_of)
                              : number_of(value.toTensor());
  }
  if (value.isList() || value.isTuple()) {
    const c10::TypePtr item_type = kind == c10::TypeKind::ListType ? type->containedType(0) : type;
    Attribute::List items;
    for (const c10::IValue& item : items_of(value)) items.push_back(python_value(item, item_type, number_of));
    return items;
  }
  if (value.isInt()) return enumerated(value.toInt(), kind).value_or(value.toInt());
  if (value.isBool()) return value.toBool();
  if (value.isDouble()) return value.toDouble();
  if (value.isString()) return value.toStringRef();
  if (value.isComplexDouble()) return Complex{value.toComplexDouble().real(), value.toComplexDouble().imag()};
  fail("it takes an object that only TorchScript can save, such as the packed weights of a quantized layer");
}

/// These say no more than that the result is an ordinary tensor on the CPU.
bool is_ordinary_placement(const std::string& name, const Attribute& value) {
  return name == "device" || name == "pin_memory" || (name == "layout" && value == torch_constant("strided"));
}

std::vector<RecordedArgument> arguments_in_file(Call& call,
                                                const std::function<Operand(const at::Tensor&)>& number_of) {
  std::vector<RecordedArgument> arguments;
  for (const auto& [name, written] : call.node.arguments) {
    c10::TypePtr type = c10::AnyType::get();
    if (written.get_if<DType>() != nullptr) type = c10::ScalarTypeType::get();
    if (name == "device") type = c10::DeviceObjType::get();
    const bool is_positional = arguments.empty() || name == cat(arguments.size());
    arguments.push_back(
        {name, python_value(call.arguments[arguments.size()], type, number_of), !is_positional});
  }
  return arguments;
}

}  // namespace

const c10::IValue* given_argument(Call& call, const c10::FunctionSchema& schema, size_t position) {
  const c10::IValue* named = call.find(schema.arguments()[position].name());
  return named != nullptr ? named : call.find(cat(position));
}

std::vector<RecordedArgument> recorded_arguments(Call& call, const c10::FunctionSchema* schema,
                                                 const std::function<Operand(const at::Tensor&)>& number_of) {
  if (schema == nullptr) return arguments_in_file(call, number_of);
  std::vector<RecordedArgument> arguments;
  bool is_by_name = false;
  bool has_only_tensors = true;
  for (size_t position = 0; position < schema->arguments().size(); ++position) {
    const c10::Argument& formal = schema->arguments()[position];
    const auto spelt = [&](const c10::IValue& value) {
      return python_value(value, formal.real_type(), number_of);
    };
    const c10::IValue* given = given_argument(call, *schema, position);
    const Attribute value = given != nullptr ? spelt(*given) : Attribute();
    const std::optional<c10::IValue>& usual = formal.default_value();
    const bool is_usual = usual && (value == spelt(*usual) || is_ordinary_placement(formal.name(), value));
    const bool is_left_out = given == nullptr || is_usual;
    // A bare flag or option says little, and nor do the numbers after several tensors.
    const bool is_tensor = value.get_if<Operand>() != nullptr || (value.is_none() && !usual);
    const bool follows_tensors =
        std::exchange(has_only_tensors, has_only_tensors && is_tensor) && position > 1;
    const bool needs_name = !is_tensor && (follows_tensors || usual || value.get_if<bool>() != nullptr);
    is_by_name |= is_left_out || formal.kwarg_only() || needs_name;
    if (!is_left_out) arguments.push_back({formal.name(), value, is_by_name});
  }
  return arguments;
}

}  // namespace spanlight::reference
