// The `prims` ops. Most are one of ATen's under another name.
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <unordered_map>

#include "app/reference/python_ops.h"
#include "core/support/error.h"

namespace spanlight::reference {
namespace {

using c10::IValue;

/// Calls `flip` or `add.Tensor` with these as its first arguments.
Values call_aten(const std::string& op, Values arguments) {
  const std::vector<std::string> parts = split(op, '.');
  SourceNode node{.target = "aten::" + parts.at(0), .overload = parts.size() > 1 ? parts[1] : ""};
  for (size_t index = 0; index < arguments.size(); ++index) node.arguments.set(cat(index), {});
  return call_registered({node, std::move(arguments)});
}

at::Tensor aten(const std::string& op, Values arguments) {
  return call_aten(op, std::move(arguments)).at(0).toTensor();
}

/// The ATen op that takes the same arguments in the same order.
std::optional<std::string> counterpart(const std::string& name) {
  static const std::unordered_map<std::string, std::string> kCounterparts = [] {
    std::unordered_map<std::string, std::string> known{
        {"collapse_view", "flatten.using_ints"},
        {"fill", "fill.Scalar"},
        {"rev", "flip"},
        {"shift_left", "bitwise_left_shift.Tensor"},
        {"shift_right_arithmetic", "bitwise_right_shift.Tensor"},
        {"squeeze", "squeeze.dims"},
        {"transpose", "permute"},
        {"view_of", "alias"},
        {"where", "where.self"},
    };
    for (const std::string& same :
         split("abs acos acosh as_strided asin asinh atan atan2 atanh bitwise_not cat ceil clone "
               "cos cosh erf erfc exp exp2 expm1 floor fmax fmin hypot isfinite item lgamma log "
               "log10 log1p log2 maximum minimum neg real reciprocal round rsqrt sign signbit sin sinh sqrt "
               "tan "
               "tanh trunc",
               ' ')) {
      known.emplace(same, same);
    }
    for (const std::string& binary :
         split("add bitwise_and bitwise_or bitwise_xor eq fmod ge gt le lt mul ne remainder sub", ' ')) {
      known.emplace(binary, binary + ".Tensor");
    }
    return known;
  }();
  const auto found = kCounterparts.find(name);
  return found == kCounterparts.end() ? std::nullopt : std::optional(found->second);
}

Shape integers(const IValue* list) {
  Shape numbers;
  if (!list || list->isNone()) return numbers;
  for (const IValue& item : items_of(*list)) numbers.push_back(item.toInt());
  return numbers;
}

std::optional<at::Tensor> created(const std::string& name, Call& call) {
  const IValue* given = call.find("dtype");
  const IValue dtype = given ? *given : IValue();
  const IValue& first = call.arguments.at(0);
  if (name == "full" || name == "full_like") return aten(name, {first, *call.find("fill_value"), dtype});
  if (name == "scalar_tensor") return aten(name, {first, dtype});
  if (name == "iota") {
    return aten("arange", {first, dtype})
        .mul(call.find("step")->toScalar())
        .add(call.find("start")->toScalar());
  }
  if (name == "empty") return aten("zeros", {first, dtype});
  if (name.starts_with("empty_")) return aten(name, {first, call.arguments.at(1), dtype});
  return std::nullopt;
}

std::optional<at::Tensor> reduced(const std::string& name, const at::Tensor& x, Call& call) {
  Shape axes = integers(call.find("dims"));
  if (name == "sum") return x.sum(axes);
  if (name == "amax") return x.amax(axes);
  if (name == "amin") return x.amin(axes);
  if (name == "var") {
    const IValue* correction = call.find("correction");
    return x.var(axes, correction && !correction->isNone() ? correction->toScalar() : at::Scalar(1));
  }
  if (name != "prod") return std::nullopt;
  if (call.find("dims")->isNone()) return x.prod();
  std::ranges::sort(axes, std::greater());
  at::Tensor product = x.clone();
  for (const int64_t axis : axes) product = product.prod(axis);
  return product;
}

std::optional<at::Tensor> rearranged(const std::string& name, const at::Tensor& x, Call& call) {
  const auto integer = [&](const char* key) { return call.find(key)->toInt(); };
  const Shape shape = integers(call.find("shape"));
  if (name == "reshape") return x.reshape(shape).clone(c10::MemoryFormat::Contiguous);
  if (name == "collapse")
    return x.flatten(integer("start"), integer("end")).clone(c10::MemoryFormat::Contiguous);
  if (name == "split_dim") return x.unflatten(integer("dim"), {integer("outer_length"), -1});
  if (name == "copy_strided") return x.new_empty_strided(x.sizes(), integers(call.find("stride"))).copy_(x);
  if (name == "device_put") return x.clone();
  if (name != "broadcast_in_dim") return std::nullopt;
  const Shape kept = integers(call.find("broadcast_dimensions"));
  at::Tensor aligned = x;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(kept, axis) == 0) aligned = aligned.unsqueeze(axis);
  }
  return aligned.expand(shape);
}

std::optional<at::Tensor> computed(const std::string& name, Call& call) {
  const Values& arguments = call.arguments;
  const IValue& first = arguments.at(0);
  if (name == "pow")
    return aten(arguments.at(1).isTensor() ? "pow.Tensor_Tensor" : "pow.Tensor_Scalar", arguments);
  if (name == "div") {
    const bool is_real = first.isTensor() ? first.toTensor().is_floating_point() : first.isDouble();
    return aten("div.Tensor_mode", {first, arguments.at(1), is_real ? IValue() : IValue("trunc")});
  }
  if (std::optional<at::Tensor> made = created(name, call)) return made;
  if (!first.isTensor()) return std::nullopt;
  const at::Tensor& x = first.toTensor();
  if (name == "cbrt") return x.abs().pow(1.0 / 3).copysign(x);
  if (name == "convert_element_type") return x.to(call.find("dtype")->toScalarType(), false, true);
  return call.find("dims") ? reduced(name, x, call) : rearranged(name, x, call);
}

}  // namespace

std::optional<Values> call_prim(const std::string& name, Call& call) {
  if (const std::optional<std::string> op = counterpart(name)) return call_aten(*op, call.arguments);
  const std::optional<at::Tensor> result = call.arguments.empty() ? std::nullopt : computed(name, call);
  return result ? std::optional(Values{*result}) : std::nullopt;
}

}  // namespace spanlight::reference
