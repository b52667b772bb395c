// Ops that compute each element from the matching elements of their broadcast operands.
#include <numbers>

#include "core/ops/families.h"

namespace spanlight {
namespace {

using X = const Formula&;
using enum Primitive;

enum class Domain : uint8_t { Any, Numbers, Floats, Bits };

Shape broadcast_operands(const Signature& use) {
  Shape shape;
  for (const TensorType& operand : use.operands) shape = broadcast_shapes(shape, operand.shape);
  return shape;
}

bool accepts(Domain domain, DType dtype) {
  switch (domain) {
    case Domain::Numbers:
      return dtype != DType::Bool;
    case Domain::Floats:
      return is_float(dtype);
    case Domain::Bits:
      return !is_float(dtype);
    case Domain::Any:
      break;
  }
  return true;
}

/// An op on operands of one dtype, which is also its result's unless `result` says otherwise.
OpDefinition uniform(std::string_view name, std::string_view summary, size_t arity, Domain domain,
                     std::function<Formula(const Signature&)> formula, std::optional<DType> result = {}) {
  const auto type_rule = [=](const Signature& use) {
    require_operands(use, arity, arity);
    const DType dtype = common_dtype(use);
    require(accepts(domain, dtype), "it is not defined on ", dtype);
    return TensorType{result.value_or(dtype), broadcast_operands(use), {}};
  };
  return {name, OpClass::Elementwise, summary, type_rule, one_per_element, std::move(formula), {}, {}};
}

OpDefinition unary(std::string_view name, std::string_view summary, Domain domain, Formula (*body)(X)) {
  return uniform(name, summary, 1, domain, [body](const Signature& use) { return body(operand_of(use, 0)); });
}

OpDefinition activation(std::string_view name, std::string_view summary,
                        Formula (*body)(X, const Attributes&), Domain domain = Domain::Floats) {
  return uniform(name, summary, 1, domain,
                 [body](const Signature& use) { return body(operand_of(use, 0), use.attributes); });
}

OpDefinition binary(std::string_view name, std::string_view summary, Domain domain, Formula (*body)(X, X),
                    std::optional<DType> result = {}) {
  const auto formula = [body](const Signature& use) { return body(operand_of(use, 0), operand_of(use, 1)); };
  return uniform(name, summary, 2, domain, formula, result);
}

OpDefinition comparison(std::string_view name, std::string_view summary, Formula (*body)(X, X)) {
  return binary(name, summary, Domain::Any, body, DType::Bool);
}

/// The function of the same name in C's math library.
OpDefinition from_library(const char* name, size_t arity = 1) {
  return uniform(name, arity == 1 ? "(x) As in C." : "(x, y) As in C.", arity, Domain::Floats,
                 [=](const Signature& use) {
                   return arity == 1 ? library(name, {operand_of(use, 0)})
                                     : library(name, {operand_of(use, 0), operand_of(use, 1)});
                 });
}

template <Primitive Kind>
Formula of(X x) {
  return apply(Kind, {x});
}

template <Primitive Kind>
Formula of(X x, X y) {
  return apply(Kind, {x, y});
}

Formula clamp(X x, double low, double high) { return of<Min>(of<Max>(x, x.like(low)), x.like(high)); }
Formula sigmoid(X x) { return x.like(1) / (of<Exp>(-x) + 1); }
Formula log_one_plus_exp(X x) { return library("log1p", {of<Exp>(x)}); }

/// Whether a truncating remainder has the wrong sign for a division that rounds down.
Formula overshoots(X remainder, X divisor) {
  return of<NotEqual>(remainder, remainder.like(0)) & of<NotEqual>(remainder < 0, divisor < 0);
}

Formula floor_divide(X x, X y) {
  const Formula remainder = of<Remainder>(x, y);
  const Formula carry = cast(overshoots(remainder, y), x->dtype);
  if (!is_float(x->dtype)) return x / y - carry;
  // floor(x / y) is wrong where the quotient rounds up to a whole number, so divide an exact multiple.
  return select(of<Equal>(y, y.like(0)), x / y, of<Round>((x - remainder) / y - carry));
}

Formula floor_remainder(X x, X y) {
  const Formula remainder = of<Remainder>(x, y);
  return select(overshoots(remainder, y), remainder + y, remainder);
}

Formula gelu(X x, const Attributes& attributes) {
  if (attributes["approximate"].text() != "tanh")
    return x * 0.5 * (of<Erf>(x * (1 / std::numbers::sqrt2)) + 1);
  constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * 0.5 * (of<Tanh>((x + x * x * x * 0.044715) * kRootOfTwoOverPi) + 1);
}

Formula clamp_to_attributes(X x, const Attributes& attributes) {
  Formula result = x;
  if (const Attribute* low = attributes.find("min")) result = of<Max>(result, x.like(*low));
  if (const Attribute* high = attributes.find("max")) result = of<Min>(result, x.like(*high));
  return result;
}

std::vector<OpDefinition> arithmetic() {
  using enum Domain;
  return {
      binary("add", "(x, y)", Any, of<Add>),
      binary("sub", "(x, y)", Numbers, of<Subtract>),
      binary("mul", "(x, y)", Any, of<Multiply>),
      binary("div", "(x, y) Integers round towards zero.", Numbers, of<Divide>),
      binary("floor_div", "(x, y) Rounds down.", Numbers, floor_divide),
      binary("fmod", "(x, y) The remainder with the sign of x.", Numbers, of<Remainder>),
      binary("remainder", "(x, y) The remainder with the sign of y.", Numbers, floor_remainder),
      binary("pow", "(x, y)", Numbers, of<Power>),
      binary("minimum", "(x, y) NaN wins.", Any, of<Min>),
      binary("maximum", "(x, y) NaN wins.", Any, of<Max>),
      unary("neg", "(x)", Numbers, of<Negate>),
      unary("abs", "(x)", Numbers, of<Abs>),
      unary("sign", "(x) 0 for NaN.", Numbers,
            [](X x) { return cast(x > 0, x->dtype) - cast(x < 0, x->dtype); }),
      unary("floor", "(x)", Floats, of<Floor>),
      unary("ceil", "(x)", Floats, of<Ceil>),
      unary("trunc", "(x)", Floats, of<Truncate>),
      unary("round", "(x) Ties go to the even neighbour.", Floats, of<Round>),
      unary("sqrt", "(x)", Floats, of<Sqrt>),
      unary("rsqrt", "(x)", Floats, [](X x) { return x.like(1) / of<Sqrt>(x); }),
      unary("exp", "(x)", Floats, of<Exp>),
      unary("log", "(x)", Floats, of<Log>),
      unary("erf", "(x)", Floats, of<Erf>),
      unary("tanh", "(x)", Floats, of<Tanh>),
  };
}

std::vector<OpDefinition> logic() {
  using enum Domain;
  return {
      comparison("eq", "(x, y)", of<Equal>),
      comparison("ne", "(x, y)", of<NotEqual>),
      comparison("lt", "(x, y)", of<Less>),
      comparison("le", "(x, y)", of<LessEqual>),
      comparison("gt", "(x, y)", [](X x, X y) { return of<Less>(y, x); }),
      comparison("ge", "(x, y)", [](X x, X y) { return of<LessEqual>(y, x); }),
      binary("and", "(x, y) Bitwise, or logical on bool.", Bits, of<And>),
      binary("or", "(x, y) Bitwise, or logical on bool.", Bits, of<Or>),
      binary("xor", "(x, y) Bitwise, or logical on bool.", Bits, of<Xor>),
      unary("not", "(x) Bitwise, or logical on bool.", Bits, of<Not>),
      binary("shift_left", "(x, count)", Bits, of<ShiftLeft>),
      binary("shift_right", "(x, count)", Bits, of<ShiftRight>),
  };
}

std::vector<OpDefinition> activations() {
  using enum Domain;
  using A = const Attributes&;
  return {
      unary("relu", "(x)", Numbers, [](X x) { return of<Max>(x, x.like(0)); }),
      activation("clamp", "(x, min?, max?)", clamp_to_attributes, Numbers),
      unary("sigmoid", "(x)", Floats, sigmoid),
      unary("silu", "(x)", Floats, [](X x) { return x / (of<Exp>(-x) + 1); }),
      activation("gelu", "(x, approximate) `approximate` is none or tanh.", gelu),
      unary("mish", "(x)", Floats, [](X x) { return x * of<Tanh>(log_one_plus_exp(x)); }),
      unary("hardsigmoid", "(x)", Floats, [](X x) { return clamp(x + 3, 0, 6) / 6; }),
      unary("hardswish", "(x)", Floats, [](X x) { return x * clamp(x + 3, 0, 6) / 6; }),
      unary("softsign", "(x)", Floats, [](X x) { return x / (of<Abs>(x) + 1); }),
      activation("leaky_relu", "(x, slope)",
                 [](X x, A a) { return select(x > 0, x, x * a["slope"].number()); }),
      activation("elu", "(x, alpha, scale, input_scale)",
                 [](X x, A a) {
                   const Formula below =
                       library("expm1", {x * a["input_scale"].number()}) * a["alpha"].number();
                   return select(x > 0, x, below) * a["scale"].number();
                 }),
      activation("softplus", "(x, beta, threshold)",
                 [](X x, A a) {
                   const double beta = a["beta"].number();
                   return select(x * beta > a["threshold"].number(), x, log_one_plus_exp(x * beta) / beta);
                 }),
      activation("softshrink", "(x, lambda)",
                 [](X x, A a) { return x - clamp(x, -a["lambda"].number(), a["lambda"].number()); }),
      activation(
          "hardshrink", "(x, lambda)",
          [](X x, A a) { return select(of<LessEqual>(of<Abs>(x), x.like(a["lambda"])), x.like(0), x); }),
  };
}

/// The ops whose operands and result need not have one dtype.
std::vector<OpDefinition> conversions() {
  return {
      {.name = "where",
       .op_class = OpClass::Elementwise,
       .summary = "(condition, x, y)",
       .type_rule =
           [](const Signature& use) {
             require_operands(use, 3, 3);
             require(use.operands[0].dtype == DType::Bool, "its condition is not bool");
             return TensorType{common_dtype(use, 1), broadcast_operands(use), {}};
           },
       .flops = one_per_element,
       .formula =
           [](const Signature& use) {
             return select(operand_of(use, 0), operand_of(use, 1), operand_of(use, 2));
           }},
      {.name = "cast",
       .op_class = OpClass::Elementwise,
       .summary = "(x, dtype)",
       .type_rule =
           [](const Signature& use) {
             require_operands(use, 1, 1);
             return TensorType{use.attributes["dtype"].dtype(), use.operands[0].shape, {}};
           },
       .formula =
           [](const Signature& use) {
             return cast(operand_of(use, 0), compute_type(use.attributes["dtype"].dtype()));
           }},
      {.name = "relayout",
       .op_class = OpClass::Elementwise,
       .summary = "(x) The same values in the layout of this node's type.",
       .type_rule =
           [](const Signature& use) {
             require_operands(use, 1, 1);
             return use.operands[0].plain();
           },
       .formula = [](const Signature& use) { return operand_of(use, 0); }},
  };
}

}  // namespace

std::vector<OpDefinition> elementwise_ops() {
  std::vector<OpDefinition> ops;
  for (auto* group : {arithmetic, logic, activations, conversions}) {
    for (OpDefinition& op : group()) ops.push_back(std::move(op));
  }
  for (const char* name : {"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh",
                           "atanh", "exp2", "expm1", "log2", "log10", "log1p", "erfc", "lgamma"}) {
    ops.push_back(from_library(name));
  }
  for (const char* name : {"atan2", "hypot", "copysign"}) ops.push_back(from_library(name, 2));
  return ops;
}

}  // namespace spanlight
