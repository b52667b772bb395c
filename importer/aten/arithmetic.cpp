// Elementwise arithmetic, comparisons and logic.
#include <cmath>
#include <numbers>

#include "importer/aten/converter.h"

namespace spanlight::aten {
namespace {

/// PyTorch multiplies and divides a 16-bit float by a scalar without rounding that first. It does round one
/// that is added, or that is the first operand.
DType working_type(OpCall& call, DType dtype) {
  if (compute_type(dtype) == dtype) return dtype;
  const bool is_by_scalar = call.tensor(1).elements() == 1 && call.tensor(1).dtype() != dtype;
  return is_by_scalar ? compute_type(dtype) : dtype;
}

Term combine(OpCall& call, OpName name, DType dtype) {
  return op(name, {call.tensor(0, dtype), call.tensor(1, dtype)});
}

/// A product or quotient that is yet to be rounded to `dtype`.
Term unrounded(OpCall& call, OpName name, DType dtype) {
  const DType work = working_type(call, dtype);
  return op(name, {call.tensor(0, dtype).to(work), call.tensor(1, work)});
}

Term arithmetic(OpCall& call, OpName name, DType dtype) { return unrounded(call, name, dtype).to(dtype); }

bool is_one(OpCall& call, Key key) {
  return !call.has(key) || (call.known(key) && call.known(key)->number() == 1);
}

/// `left name alpha * right`
Term scaled_sum(OpCall& call, OpName name, int left, int right) {
  const DType dtype = call.promoted({0, 1});
  const Term x = call.tensor(left, dtype);
  const Term y = call.tensor(right, dtype);
  if (is_one(call, "alpha")) return op(name, {x, y});
  const Term alpha = call.tensor("alpha", dtype).widened();
  return op(name, {x.widened(), y.widened() * alpha}).to(dtype);
}

Term divide(OpCall& call) {
  const DType dtype = call.promoted({0, 1});
  const std::string mode = call.text("rounding_mode");
  if (mode.empty()) return arithmetic(call, "div", as_float(dtype));
  if (mode == "floor") return arithmetic(call, "floor_div", dtype);
  require(mode == "trunc", "it cannot round by '", mode, "'");
  const Term quotient = unrounded(call, "div", dtype);
  return is_float(dtype) ? op("trunc", {quotient}).to(dtype) : quotient;
}

Term power(OpCall& call, DType dtype) {
  // Roots differ from C's pow at -0 and -inf. PyTorch takes them only for a Python number, and not in
  // float16.
  const bool may_be_root = call.is_scalar(1) && call.known(1) && dtype != DType::Float16;
  const double exponent = may_be_root ? call.number(1) : 1;
  if (std::abs(exponent) == 0.5)
    return op(exponent > 0 ? OpName("sqrt") : OpName("rsqrt"), {call.tensor(0, dtype)});
  return combine(call, "pow", dtype);
}

Term clamp_between(OpCall& call) {
  const Key low = "min";
  const Key high = "max";
  const DType dtype = call.promoted({0, low, high});
  Term x = call.tensor(0, dtype);
  const auto is_fixed = [&](Key key) { return !call.has(key) || call[key].is_number(); };
  if (is_fixed(low) && is_fixed(high) && dtype != DType::Bool) {
    Attributes bounds;
    if (call.has(low))
      bounds.set("min", is_float(dtype) ? Attribute(call.number(low)) : call.scalar(low).integer());
    if (call.has(high))
      bounds.set("max", is_float(dtype) ? Attribute(call.number(high)) : call.scalar(high).integer());
    return op("clamp", {x}, bounds);
  }
  if (call.has(low)) x = op("maximum", {x, call.tensor(low, dtype)});
  return call.has(high) ? op("minimum", {x, call.tensor(high, dtype)}) : x;
}

Term round(OpCall& call) {
  const Term x = call.self();
  if (!is_float(x.dtype())) return x;
  const int64_t decimals = call.integer("decimals", 0);
  const double scale = std::pow(10.0, static_cast<double>(std::abs(decimals)));
  if (decimals == 0) return op("round", {x});
  return (decimals > 0 ? op("round", {x.widened() * scale}) / scale
                       : op("round", {x.widened() / scale}) * scale)
      .to(x.dtype());
}

double largest(DType dtype) {
  switch (dtype) {
    case DType::Float16:
      return 65504;
    case DType::BFloat16:
      return 0x1.fep127;
    case DType::Float32:
      return std::numeric_limits<float>::max();
    default:
      return std::numeric_limits<double>::max();
  }
}

Term replace_non_finite(OpCall& call) {
  const Term x = call.self();
  if (!is_float(x.dtype())) return x;
  const Term below = where(equals(x, -kInfinity), call.number("neginf", -largest(x.dtype())), x);
  const Term above = where(equals(x, kInfinity), call.number("posinf", largest(x.dtype())), below);
  return where(is_nan(x), call.number("nan", 0), above);
}

Term is_finite(const Term& x) { return abs(x) < kInfinity; }

Term is_close(OpCall& call) {
  const DType dtype = compute_type(as_float(call.promoted({0, 1})));
  const Term x = call.tensor(0, dtype);
  const Term y = call.tensor(1, dtype);
  const Term error = abs(x - y);
  const Term allowed = abs(y) * call.number("rtol", 1e-5) + call.number("atol", 1e-8);
  const Term close = op("eq", {x, y}) | (is_finite(error) & op("le", {error, allowed}));
  return call.flag("equal_nan") ? close | (is_nan(x) & is_nan(y)) : close;
}

Term lerp(OpCall& call) {
  const DType dtype = call.promoted({0, 1, 2});
  const Term start = call.tensor(0, compute_type(dtype));
  const Term end = call.tensor(1, start.dtype());
  const Term weight = call.tensor(2, start.dtype());
  const Term distance = end - start;
  // Starting from the nearer end gives each end exactly.
  const Term from_start = start + weight * distance;
  const Term from_end = end - distance * (1 - weight);
  return where(abs(weight) < 0.5, from_start, from_end).to(dtype);
}

Term add_scaled(OpCall& call, OpName name) {
  const DType dtype = call.promoted({0, 1, 2});
  const DType work = compute_type(dtype);
  const Term first = is_one(call, "value") ? call.tensor(1, work)
                                           : op("mul", {call.tensor("value", work), call.tensor(1, work)});
  const Term second = op(name, {first, call.tensor(2, work)});
  return (call.tensor(0, work) + second).to(dtype);
}

Term logit(OpCall& call) {
  const DType dtype = as_float(call.self().dtype());
  Term x = call.tensor(0, dtype);
  if (const double epsilon = call.number("eps", -1); epsilon >= 0) {
    x = where(x < epsilon, epsilon, clamp(x, -kInfinity, 1 - epsilon));
  }
  x = x.widened();
  return log(x / (1 - x)).to(dtype);
}

Term times_log(const Term& x, const Term& y, std::string_view logarithm) {
  return where(equals(x, 0) & ~is_nan(y), 0, x * op(logarithm, {y}));
}

/// With `scale` the natural logarithm of the base.
Term log_add_exp(const Term& x, const Term& y, double scale) {
  const Term sum = op("maximum", {x, y}) + op("log1p", {exp(-abs(x - y) * scale)}) / scale;
  return where(op("eq", {x, y}) & equals(abs(x), kInfinity), x, sum);
}

Term ignoring_nan(OpCall& call, OpName name) {
  const Term x = call.tensor(0, call.promoted({0, 1}));
  const Term y = call.tensor(1, x.dtype());
  return where(is_nan(x), y, where(is_nan(y), x, op(name, {x, y})));
}

Term choose(OpCall& call) {
  decline_if(!call.has(1), "the number of its results depends on the values");
  const DType dtype = call.promoted({1, 2});
  return op("where", {call.tensor(0, DType::Bool), call.tensor(1, dtype), call.tensor(2, dtype)});
}

/// The IR's op on both operands in their common type.
Converter binary(const char* names, const char* name) {
  return Converter::of(names, [name](OpCall& call) { return combine(call, name, call.promoted({0, 1})); });
}

Converter logical(const char* names, const char* name) {
  return Converter::of(names, [name](OpCall& call) { return combine(call, name, DType::Bool); });
}

/// The IR's op on one or two operands, with integers as floats.
Converter on_floats(const char* names, const char* name) {
  return Converter::of(names, [name](OpCall& call) {
    const bool is_binary = call.has("other");
    return is_binary ? combine(call, name, as_float(call.promoted({0, 1})))
                     : op(name, {call.tensor(0, as_float(call.self().dtype()))});
  });
}

/// The IR's op on floats. It changes no integer.
Converter rounding(const char* names, const char* name) {
  return Converter::of(names, [name](OpCall& call) {
    return is_float(call.self().dtype()) ? op(name, {call.self()}) : call.self();
  });
}

/// A question about floats, which has one answer for all integers.
Converter float_test(const char* names, Term (*test)(const Term&), bool of_integers = false) {
  return Converter::of(names, [=](OpCall& call) {
    const Term x = call.self();
    return is_float(x.dtype()) ? test(x) : fill(call.builder(), of_integers, DType::Bool, x.shape());
  });
}

/// A formula on floats, computed wide and rounded once.
Converter formula(const char* names, Term (*body)(const Term&)) {
  return Converter::of(names, [body](OpCall& call) {
    const DType dtype = as_float(call.self().dtype());
    return body(call.tensor(0, compute_type(dtype))).to(dtype);
  });
}

Converter formula(const char* names, Term (*body)(const Term&, const Term&)) {
  return Converter::of(names, [body](OpCall& call) {
    const DType dtype = as_float(call.promoted({0, 1}));
    const Term x = call.tensor(0, compute_type(dtype));
    return body(x, call.tensor(1, x.dtype())).to(dtype);
  });
}

std::vector<Converter> basics() {
  return {
      {"add", [](OpCall& call) { return scaled_sum(call, "add", 0, 1); }},
      {"sub subtract", [](OpCall& call) { return scaled_sum(call, "sub", 0, 1); }},
      {"rsub", [](OpCall& call) { return scaled_sum(call, "sub", 1, 0); }},
      {"mul multiply", [](OpCall& call) { return arithmetic(call, "mul", call.promoted({0, 1})); }},
      {"div divide true_divide", divide},
      {"floor_divide", [](OpCall& call) { return arithmetic(call, "floor_div", call.promoted({0, 1})); }},
      binary("remainder", "remainder"),
      binary("fmod", "fmod"),
      binary("minimum", "minimum"),
      binary("maximum", "maximum"),
      {"fmin", [](OpCall& call) { return ignoring_nan(call, "minimum"); }},
      {"fmax", [](OpCall& call) { return ignoring_nan(call, "maximum"); }},
      {"pow", [](OpCall& call) { return power(call, call.promoted({0, 1})); }},
      {"float_power", [](OpCall& call) { return power(call, DType::Float64); }},
      {"square",
       [](OpCall& call) {
         const Term x = call.self().dtype() == DType::Bool ? call.tensor(0, DType::Int64) : call.self();
         return op("pow", {x, x.like(2)});
       }},
      {"neg negative", [](OpCall& call) { return -call.self(); }},
      {"abs absolute", [](OpCall& call) { return abs(call.self()); }},
      {"sign sgn",
       [](OpCall& call) {
         return call.self().dtype() == DType::Bool ? call.self() : op("sign", {call.self()});
       }},
      rounding("floor", "floor"),
      rounding("ceil", "ceil"),
      rounding("trunc fix", "trunc"),
      {"round special_round", round},
      {"clamp clip clamp_min clamp_max", clamp_between},
      {"addcmul", [](OpCall& call) { return add_scaled(call, "mul"); }},
      {"addcdiv", [](OpCall& call) { return add_scaled(call, "div"); }},
      {"lerp", lerp},
      {"nan_to_num", replace_non_finite},
      {"where", choose},
      {"masked_fill",
       [](OpCall& call) {
         return op("where", {call.tensor(1, DType::Bool), call.tensor(2, call.self().dtype()), call.self()});
       }},
      {"heaviside",
       [](OpCall& call) {
         return where(equals(call.self(), 0), call.tensor(1), (call.self() > 0).to(call.self().dtype()));
       }},
  };
}

std::vector<Converter> logic() {
  using X = const Term&;
  return {
      binary("eq", "eq"),
      binary("ne not_equal", "ne"),
      binary("lt less", "lt"),
      binary("le less_equal", "le"),
      binary("gt greater", "gt"),
      binary("ge greater_equal", "ge"),
      binary("bitwise_and __and__", "and"),
      binary("bitwise_or __or__", "or"),
      binary("bitwise_xor __xor__", "xor"),
      binary("bitwise_left_shift __lshift__", "shift_left"),
      binary("bitwise_right_shift __rshift__", "shift_right"),
      {"bitwise_not", [](OpCall& call) { return ~call.self(); }},
      logical("logical_and", "and"),
      logical("logical_or", "or"),
      logical("logical_xor", "xor"),
      {"logical_not", [](OpCall& call) { return ~call.tensor(0, DType::Bool); }},
      float_test("isnan", is_nan),
      float_test("isinf", [](X x) { return equals(abs(x), kInfinity); }),
      float_test("isposinf", [](X x) { return equals(x, kInfinity); }),
      float_test("isneginf", [](X x) { return equals(x, -kInfinity); }),
      float_test("isfinite", is_finite, true),
      {"isreal", [](OpCall& call) { return fill(call.builder(), true, DType::Bool, call.self().shape()); }},
      {"signbit",
       [](OpCall& call) {
         return is_float(call.self().dtype()) ? op("copysign", {call.self().like(1), call.self()}) < 0
                                              : call.self() < 0;
       }},
      {"isclose", is_close},
  };
}

std::vector<Converter> functions() {
  using X = const Term&;
  using std::numbers::pi;
  return {
      on_floats("sqrt", "sqrt"),
      on_floats("rsqrt", "rsqrt"),
      on_floats("exp", "exp"),
      on_floats("exp2 special_exp2", "exp2"),
      on_floats("expm1 special_expm1", "expm1"),
      on_floats("log", "log"),
      on_floats("log2", "log2"),
      on_floats("log10", "log10"),
      on_floats("log1p special_log1p", "log1p"),
      on_floats("erf special_erf", "erf"),
      on_floats("erfc special_erfc", "erfc"),
      on_floats("lgamma special_gammaln", "lgamma"),
      on_floats("sigmoid special_expit", "sigmoid"),
      on_floats("sin", "sin"),
      on_floats("cos", "cos"),
      on_floats("tan", "tan"),
      on_floats("sinh", "sinh"),
      on_floats("cosh", "cosh"),
      on_floats("tanh", "tanh"),
      on_floats("asin arcsin", "asin"),
      on_floats("acos arccos", "acos"),
      on_floats("atan arctan", "atan"),
      on_floats("asinh arcsinh", "asinh"),
      on_floats("acosh arccosh", "acosh"),
      on_floats("atanh arctanh", "atanh"),
      on_floats("atan2 arctan2", "atan2"),
      on_floats("hypot", "hypot"),
      on_floats("copysign", "copysign"),
      {"logit special_logit", logit},
      formula("reciprocal", [](X x) { return 1 / x; }),
      formula("frac", [](X x) { return x - op("trunc", {x}); }),
      formula("deg2rad", [](X x) { return x * (pi / 180); }),
      formula("rad2deg", [](X x) { return x * (180 / pi); }),
      formula("angle", [](X x) { return where(is_nan(x), x, (x < 0).to(x.dtype()) * pi); }),
      formula("sinc special_sinc",
              [](X x) { return where(equals(x, 0), 1, op("sin", {x * pi}) / (x * pi)); }),
      formula("special_ndtr", [](X x) { return (op("erf", {x / std::numbers::sqrt2}) + 1) * 0.5; }),
      formula("special_entr", [](X x) { return where(x < 0, -kInfinity, -times_log(x, x, "log")); }),
      formula("xlogy special_xlogy", [](X x, X y) { return times_log(x, y, "log"); }),
      formula("special_xlog1py", [](X x, X y) { return times_log(x, y, "log1p"); }),
      formula("logaddexp", [](X x, X y) { return log_add_exp(x, y, 1); }),
      formula("logaddexp2", [](X x, X y) { return log_add_exp(x, y, std::numbers::ln2); }),
      formula("ldexp", [](X x, X y) { return x * op("exp2", {y}); }),
  };
}

}  // namespace

void add_arithmetic(ConverterTable& table) {
  for (auto* group : {basics, logic, functions}) table.add(Gives::CopyInOrder, group());
}

}  // namespace spanlight::aten
