// Python's arithmetic on numbers. It folds where they are known, and otherwise runs on 0-d tensors.
#include "importer/aten/converter.h"

namespace spanlight::aten {
namespace {

/// The type in which Python holds an element.
DType python_type(DType dtype) {
  if (dtype == DType::Bool) return dtype;
  return is_float(dtype) ? DType::Float64 : DType::Int64;
}

Term item(OpCall& call, Key key = 0) {
  return call.tensor(key, python_type(call.tensor(key).dtype())).reshape({});
}

/// The IR's op on two numbers, as `least` or a higher type.
Converter binary(const char* names, const char* name, DType least = DType::Int64) {
  return Converter::of(names, [=](OpCall& call) {
    const Term x = item(call, 0);
    const Term y = item(call, 1);
    const DType dtype = promote(promote(x.dtype(), y.dtype()), least);
    return op(name, {x.to(dtype), y.to(dtype)});
  });
}

Converter real(const char* names, const char* name) {
  return Converter::of(names, [name](OpCall& call) {
    decline_if(call.has(1), "it has a second argument");
    return op(name, {item(call).to(DType::Float64)});
  });
}

Converter to_integer(const char* names, const char* rounding) {
  return Converter::of(names, [rounding](OpCall& call) {
    const Term x = item(call);
    return (is_float(x.dtype()) ? op(rounding, {x}) : x).to(DType::Int64);
  });
}

Term power(OpCall& call) {
  const Term base = item(call, 0);
  const Term exponent = item(call, 1);
  // TorchScript names its arguments, and gives a float whatever they are.
  const bool is_whole = !is_float(base.dtype()) && !is_float(exponent.dtype()) && !call.has("a") &&
                        !(call.known(1) && call.number(1) < 0);
  const DType dtype = is_whole ? DType::Int64 : DType::Float64;
  return op("pow", {base.to(dtype), exponent.to(dtype)});
}

/// TorchScript's `round` gives a float.
Term round(OpCall& call) {
  decline_if(call.has(1), "it rounds to digits");
  const Term rounded = op("round", {item(call).to(DType::Float64)});
  return call.has("a") ? rounded : rounded.to(DType::Int64);
}

}  // namespace

void add_numbers(ConverterTable& table) {
  table.add(
      Gives::Number,
      {
          {"item _local_scalar_dense ScalarImplicit operator::pos", [](OpCall& call) { return item(call); }},
          {"Int IntImplicit operator::sym_int", [](OpCall& call) { return item(call).to(DType::Int64); }},
          {"Float FloatImplicit operator::sym_float",
           [](OpCall& call) { return item(call).to(DType::Float64); }},
          {"Bool is_nonzero", [](OpCall& call) { return item(call).to(DType::Bool); }},
          {"__not__ operator::not_ operator::sym_not",
           [](OpCall& call) { return ~item(call).to(DType::Bool); }},
          {"__derive_index",
           [](OpCall& call) {
             const Term turn = item(call, 0);
             const Term start = item(call, 1);
             return start + turn * item(call, 2);
           }},
          {"operator::sym_ite",
           [](OpCall& call) { return op("where", {item(call, 0), item(call, 1), item(call, 2)}); }},
          {"operator::neg", [](OpCall& call) { return -item(call); }},
          {"operator::abs", [](OpCall& call) { return abs(item(call)); }},
          {"operator::pow", power},
          {"operator::round", round},
          binary("operator::add", "add"),
          binary("operator::sub", "sub"),
          binary("operator::mul", "mul"),
          binary("operator::truediv operator::div", "div", DType::Float64),
          binary("operator::floordiv", "floor_div"),
          binary("operator::mod operator::remainder", "remainder"),
          binary("operator::min operator::sym_min", "minimum"),
          binary("operator::max operator::sym_max", "maximum"),
          binary("operator::eq", "eq"),
          binary("operator::ne", "ne"),
          binary("operator::lt", "lt"),
          binary("operator::le", "le"),
          binary("operator::gt", "gt"),
          binary("operator::ge", "ge"),
          binary("operator::and_ operator::__and__", "and", DType::Bool),
          binary("operator::or_ operator::__or__", "or", DType::Bool),
          binary("operator::xor operator::__xor__", "xor", DType::Bool),
          binary("operator::lshift operator::__lshift__", "shift_left"),
          binary("operator::rshift operator::__rshift__", "shift_right"),
          to_integer("operator::floor", "floor"),
          to_integer("operator::ceil", "ceil"),
          to_integer("operator::trunc", "trunc"),
          real("operator::sqrt operator::sym_sqrt operator::_sym_sqrt", "sqrt"),
          real("operator::exp", "exp"),
          real("operator::log", "log"),
      });
}

}  // namespace spanlight::aten
