#include "app/reference/calls.h"

#include <ATen/ScalarOps.h>
#include <ATen/core/jit_type.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>

#include "codegen/offload/libtorch/values.h"
#include "core/support/error.h"
#include "core/support/trust.h"

namespace spanlight::reference {
namespace {

using c10::IValue;
using c10::TypeKind;

bool is_written(const c10::Argument& argument) {
  return argument.alias_info() && argument.alias_info()->isWrite();
}

at::Scalar scalar_of(const IValue& value) {
  return value.isTensor() ? value.toTensor().item() : value.toScalar();
}

/// Python converts a value to what the schema says, and a boxed call does not.
IValue coerced(const IValue& value, const c10::TypePtr& type) {
  if (type->hasFreeVariables()) return value;
  switch (type->kind()) {
    case TypeKind::OptionalType:
      return value.isNone() ? value : coerced(value, type->containedType(0));
    case TypeKind::TensorType:
      if (value.isTensor()) return value;
      return value.isNone() ? at::Tensor() : at::native::wrapped_scalar_tensor(value.toScalar());
    case TypeKind::IntType:
    case TypeKind::SymIntType:
      return scalar_of(value).toLong();
    case TypeKind::FloatType:
    case TypeKind::SymFloatType:
      return scalar_of(value).toDouble();
    case TypeKind::BoolType:
    case TypeKind::SymBoolType:
      return scalar_of(value).toBool();
    case TypeKind::NumberType:
      return scalar_of(value);
    case TypeKind::DeviceObjType:
      return c10::Device(c10::kCPU);
    case TypeKind::ListType: {
      c10::impl::GenericList list(type->containedType(0));
      for (const IValue& item : items_of(value)) list.push_back(coerced(item, type->containedType(0)));
      return list;
    }
    default:
      return value;
  }
}

/// Nested lists of numbers that say what they hold, which is where `torch.tensor` takes its dtype from.
IValue with_element_types(const IValue& value) {
  if (!value.isList()) return value;
  Values items = items_of(value);
  std::ranges::transform(items, items.begin(), with_element_types);
  IValue list = list_of(items);
  list.toList().unsafeSetElementType(items.empty() ? c10::FloatType::get() : items[0].type());
  return list;
}

IValue argument_for(const c10::Argument& argument, const IValue* given) {
  if (argument.name() == "pin_memory") return false;
  if (!given) {
    require(argument.default_value().has_value(), "its argument '", argument.name(), "' is missing");
    return *argument.default_value();
  }
  const c10::TypePtr& type = argument.type();
  // A list that the op changes must stay the same list.
  if (given->isList() && is_written(argument) && type->kind() == TypeKind::ListType) {
    if (!type->hasFreeVariables()) given->toList().unsafeSetElementType(type->containedType(0));
    return *given;
  }
  // `int[2] stride` also takes one number for all.
  const int32_t count = given->isScalar() ? argument.N().value_or(0) : 0;
  return coerced(count > 0 ? list_of(Values(count, *given)) : *given, type);
}

Values run(const torch::jit::Operator& op, Values stack) {
  op.getOperation()(stack);
  return stack;
}

}  // namespace

IValue* Call::find(std::string_view name) {
  const auto found = std::ranges::find(node.arguments, name, &NamedAttribute::name);
  return found == node.arguments.end() ? nullptr : &arguments[found - node.arguments.begin()];
}

Values items_of(const IValue& sequence) {
  return sequence.isTuple() ? sequence.toTupleRef().elements().vec() : sequence.toListRef().vec();
}

IValue list_of(const Values& items) {
  c10::impl::GenericList list(c10::AnyType::get());
  for (const IValue& item : items) list.push_back(item);
  return list;
}

Values call_registered(Call call) {
  const SourceNode& node = call.node;
  if (reaches_outside(node.target)) fail(outside_refusal(node.target));
  const auto op = torch::jit::findOperatorFor({node.target, node.overload});
  require(op && op->hasOperation(), "LibTorch has no op ", node.target, " that runs on its own");
  const c10::FunctionSchema& schema = op->schema();
  if (schema.is_vararg()) {
    call.arguments.emplace_back(std::ssize(call.arguments));
    return run(*op, std::move(call.arguments));
  }
  if (node.target == "aten::tensor" || node.target == "aten::as_tensor")
    call.arguments.at(0) = with_element_types(call.arguments.at(0));
  // Results beyond the returns stand for copies of the written arguments.
  const bool is_functionalized = node.results.size() > schema.returns().size();
  Values stack;
  Values copies;
  for (const c10::Argument& argument : schema.arguments()) {
    const IValue* given = call.find(argument.name());
    stack.push_back(argument_for(argument, given ? given : call.find(cat(stack.size()))));
    if (is_functionalized && is_written(argument))
      stack.back() = copies.emplace_back(libtorch::with_own_tensors(stack.back()));
  }
  Values returns = run(*op, std::move(stack));
  returns.insert(returns.end(), copies.begin(), copies.end());
  // Memory that was never written holds anything, and Spanlight's holds zeros.
  if (node.target.starts_with("aten::empty") || node.target.starts_with("aten::new_empty"))
    returns.at(0).toTensor().zero_();
  return returns;
}

IValue call_matching(const std::string& target, const Values& arguments) {
  const auto takes = [](const c10::Argument& argument, const IValue& value) {
    return value.type()->isSubtypeOf(*argument.type());
  };
  for (const auto& op : torch::jit::getAllOperatorsFor(c10::Symbol::fromQualString(target))) {
    if (op->hasOperation() && std::ranges::equal(op->schema().arguments(), arguments, takes))
      return run(*op, arguments).at(0);
  }
  fail("LibTorch has no ", target, " for these arguments");
}

Values call_op(Call& call) {
  std::optional<Values> results = call_unregistered(call);
  return results ? *std::move(results) : call_registered(call);
}

void leave_training_mode(Call& call) {
  // A norm without running statistics uses its input's in either mode.
  const IValue* statistics = call.find("running_mean");
  if (call.node.target.find("_norm") != std::string::npos && (!statistics || statistics->isNone())) return;
  for (const char* name : {"train", "training", "use_input_stats"}) {
    if (IValue* flag = call.find(name)) *flag = false;
  }
  if (IValue* rate = call.find("dropout_p")) *rate = 0.0;
}

}  // namespace spanlight::reference
