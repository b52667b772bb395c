// The ops of a source graph that LibTorch's registry cannot run.
#include <ATen/core/Tensor.h>
#include <ATen/core/jit_type.h>

#include <algorithm>
#include <unordered_map>

#include "app/reference/calls.h"
#include "app/reference/python_ops.h"
#include "core/support/error.h"

namespace spanlight::reference {
namespace {

using c10::IValue;

/// The compiled model has made its checks by the time that the reference gets to them.
bool has_no_result(const std::string& target) {
  const auto globs = {"aten::_assert*",
                      "aten::_functional_assert*",
                      "aten::sym_constrain_range*",
                      "aten::warn",
                      "prim::Print",
                      "aten::set_grad_enabled",
                      "profiler::*",
                      "prim::Uninitialized"};
  return std::ranges::any_of(globs, [&](const char* glob) { return matches_glob(glob, target); });
}

IValue item_at(const IValue& sequence, int64_t index) {
  const Values items = items_of(sequence);
  return items.at(index < 0 ? index + std::ssize(items) : index);
}

IValue python_operator(std::string name, Values operands) {
  static const std::unordered_map<std::string, std::string> kSpellings{
      {"truediv", "aten::div"}, {"mod", "aten::remainder"},     {"and_", "aten::__and__"},
      {"or_", "aten::__or__"},  {"xor", "aten::__xor__"},       {"not_", "aten::__not__"},
      {"not", "aten::__not__"}, {"lshift", "aten::__lshift__"}, {"rshift", "aten::__rshift__"},
      {"int", "aten::Int"},     {"trunc", "aten::Int"},         {"float", "aten::Float"},
      {"max", "prim::max"},     {"min", "prim::min"},           {"abs", "prim::abs"}};
  if (name.starts_with("sym_")) name.erase(0, 4);
  if (name == "getitem") return item_at(operands.at(0), operands.at(1).toInt());
  if (name == "pos") return operands.at(0);
  if (name == "ite") return operands.at(operands.at(0).toBool() ? 1 : 2);
  const bool is_logical = name.ends_with('_') || name == "not" || name == "xor";
  for (IValue& operand : operands) {
    if (operand.isBool() && !is_logical) operand = int64_t{operand.toBool()};
  }
  IValue result = call_matching(kSpellings.contains(name) ? kSpellings.at(name) : "aten::" + name, operands);
  // TorchScript gives floats where Python gives integers.
  const bool is_whole = name == "round" || (name == "pow" && operands[0].isInt() && operands[1].isInt() &&
                                            operands[1].toInt() >= 0);
  return is_whole ? IValue(result.toScalar().toLong()) : result;
}

bool is_instance(const IValue& value, std::string_view type) {
  if (type.ends_with('?')) return value.isNone() || is_instance(value, type.substr(0, type.size() - 1));
  if (value.isList()) return type.ends_with("[]") || type.starts_with("List") || type == "list";
  return value.isGenericDict() ? type.starts_with("Dict") : value.type()->annotation_str() == type;
}

IValue dictionary_of(const Values& alternating) {
  c10::impl::GenericDict dictionary(alternating.empty() ? c10::StringType::get() : alternating[0].type(),
                                    c10::AnyType::get());
  for (size_t index = 0; index + 1 < alternating.size(); index += 2)
    dictionary.insert_or_assign(alternating[index], alternating[index + 1]);
  return dictionary;
}

/// Each expert multiplies the rows up to its offset. Transformers defines it in Python.
at::Tensor grouped_product(const at::Tensor& rows, const at::Tensor& experts, const at::Tensor& offsets) {
  at::Tensor result = rows.new_zeros({rows.size(0), experts.size(2)});
  for (int64_t expert = 0, start = 0; expert < experts.size(0); ++expert) {
    const int64_t end = offsets[expert].item().toLong();
    result.slice(0, start, end).copy_(rows.slice(0, start, end).mm(experts[expert]));
    start = end;
  }
  return result;
}

}  // namespace

std::optional<Values> call_unregistered(Call& call) {
  const std::string& target = call.node.target;
  const std::string name = target.substr(target.rfind(':') + 1);
  const Values& arguments = call.arguments;
  if (target.starts_with("operator::")) return Values{python_operator(name, arguments)};
  if (target.starts_with("quantized_decomposed::")) return call_quantized_decomposed(name, call);
  if (target.starts_with("torchao::")) return call_torchao(name, call);
  if (target.starts_with("prims::")) return call_prim(name, call);
  if (target == "transformers::grouped_mm_fallback")
    return Values{
        grouped_product(arguments.at(0).toTensor(), arguments.at(1).toTensor(), arguments.at(2).toTensor())};
  if (has_no_result(target)) return Values(call.node.results.size());
  if (!target.starts_with("prim::")) return std::nullopt;
  if (name == "ListConstruct" || name == "TupleConstruct") return Values{list_of(arguments)};
  if (name == "ListUnpack" || name == "TupleUnpack") return items_of(arguments.at(0));
  if (name == "TupleIndex") return Values{item_at(arguments.at(0), arguments.at(1).toInt())};
  if (name == "DictConstruct") return Values{dictionary_of(arguments)};
  if (name == "ConstantChunk") {
    const auto chunks = arguments.at(0).toTensor().chunk(call.node.arguments["chunks"].integer(),
                                                         call.node.arguments["dim"].integer());
    return Values(chunks.begin(), chunks.end());
  }
  if (name != "isinstance") return std::nullopt;
  return Values{std::ranges::any_of(call.node.arguments["types"].list(), [&](const Attribute& type) {
    return is_instance(arguments.at(0), type.text());
  })};
}

}  // namespace spanlight::reference
