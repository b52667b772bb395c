#include "codegen/cuda/math/library.h"

#include <map>

#include "codegen/cuda/math/functions.h"
#include "core/support/error.h"

namespace spanlight::codegen {
namespace {

Expr expand_float64(const std::string& function, const std::vector<Expr>& arguments) {
  using namespace math;
  static const std::map<std::string, Expr (*)(Expr)> kUnary{
      {"exp", exp},     {"exp2", exp2},    {"expm1", expm1}, {"log", log},   {"log2", log2},
      {"log10", log10}, {"log1p", log1p},  {"sinh", sinh},   {"cosh", cosh}, {"tanh", tanh},
      {"asinh", asinh}, {"acosh", acosh},  {"atanh", atanh}, {"sin", sin},   {"cos", cos},
      {"tan", tan},     {"asin", asin},    {"acos", acos},   {"atan", atan}, {"erf", erf},
      {"erfc", erfc},   {"lgamma", lgamma}};
  static const std::map<std::string, Expr (*)(Expr, Expr)> kBinary{
      {"pow", pow}, {"atan2", atan2}, {"hypot", hypot}, {"fmod", fmod}, {"copysign", copy_sign}};
  if (arguments.size() == 1 && kUnary.contains(function)) return kUnary.at(function)(arguments[0]);
  require(arguments.size() == 2 && kBinary.contains(function), "CUDA kernels have no function ", function,
          '.');
  return kBinary.at(function)(arguments[0], arguments[1]);
}

}  // namespace

Expr expand_call(const std::string& function, const std::vector<Expr>& arguments) {
  if (arguments.front().dtype() == DType::Float64) return expand_float64(function, arguments);
  if (function == "copysignf") return math::copy_sign(arguments.at(0), arguments.at(1));
  std::vector<Expr> widened;
  for (const Expr argument : arguments) widened.push_back(cast(argument, DType::Float64));
  return cast(expand_float64(function.substr(0, function.size() - 1), widened), DType::Float32);
}

}  // namespace spanlight::codegen
