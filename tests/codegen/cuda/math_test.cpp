// Runs the math routines of CUDA kernels on the CPU, from the same loop IR, against C's library.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include "codegen/cuda/math/library.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/llvm/jit.h"
#include "codegen/loops/operations.h"

namespace spanlight::test {
namespace {

using namespace codegen;

struct MathCase {
  std::string name;
  long double (*unary)(long double);
  long double (*binary)(long double, long double);
  /// The error allowed in float64, in units in the last place.
  double ulps;
  /// The place is that of no smaller a result than this.
  double floor = 0;
};

template <typename Real>
std::array<std::vector<Real>, 2> arguments_for() {
  using Limits = std::numeric_limits<Real>;
  const std::vector<Real> sizes{0,
                                Limits::denorm_min(),
                                Limits::min(),
                                Limits::epsilon(),
                                0.5,
                                1,
                                1 - Limits::epsilon(),
                                1.5,
                                2,
                                3,
                                std::numbers::pi_v<Real>,
                                10,
                                26.5,
                                709.7,
                                710.4,
                                745,
                                1024,
                                1e22,
                                Limits::max(),
                                Limits::infinity(),
                                Limits::quiet_NaN()};
  std::array<std::vector<Real>, 2> arguments;
  const auto add = [&](Real x, Real y) {
    arguments[0].push_back(x);
    arguments[1].push_back(y);
  };
  for (const Real x : sizes) {
    for (const Real y : sizes) {
      for (const int signs : {0, 1, 2, 3}) add(signs % 2 == 0 ? x : -x, signs / 2 == 0 ? y : -y);
    }
  }
  std::mt19937_64 generator(1);
  std::uniform_real_distribution<Real> unit(-1, 1);
  const auto of_any_size = [&] {
    return std::ldexp(unit(generator), unit(generator) * Limits::max_exponent);
  };
  for (int sample = 0; sample < 4000; ++sample) {
    for (const Real range : {1, 4, 30, 750}) add(range * unit(generator), 100 * unit(generator));
    const Real x = of_any_size();
    add(x, sample % 2 == 0 ? of_any_size() : unit(generator));
    add(1 + (unit(generator) / 1024), 1e5 * unit(generator));
  }
  return arguments;
}

template <typename Real>
void expect_as_libm(Jit& jit, const MathCase& function) {
  constexpr bool kIsDouble = std::is_same_v<Real, double>;
  static auto arguments = arguments_for<Real>();
  const int64_t count = std::ssize(arguments[0]);
  const DType dtype = kIsDouble ? DType::Float64 : DType::Float32;
  const std::string name = function.name + (kIsDouble ? "" : "f");
  ProgramBuilder builder(name);
  builder.phase(count, [&](const Index& at) {
    std::vector<Expr> operands;
    for (const char* input : {"x", "y"})
      operands.push_back(load(builder.allocate({input, AddressSpace::Input, dtype, count}), at));
    operands.resize(function.unary ? 1 : 2);
    store(builder.allocate({"result", AddressSpace::Output, dtype, count}), at, expand_call(name, operands));
  });
  std::vector<Real> results(count);
  const auto bytes = [](std::vector<Real>& values) { return reinterpret_cast<std::byte*>(values.data()); };
  jit.load(builder.finish())[0](std::array{bytes(arguments[0]), bytes(arguments[1]), bytes(results)}.data(),
                                0, count, -1);

  for (int64_t at = 0; at < count; ++at) {
    const Real x = arguments[0][at];
    const Real y = arguments[1][at];
    const long double exact = function.unary ? function.unary(x) : function.binary(x, y);
    const auto wanted = static_cast<Real>(exact);
    const Real got = results[at];
    const Real place = std::max<Real>(std::abs(wanted), function.floor);
    const long double error = std::abs(got - exact) / (place - std::nextafter(place, Real{-1}));
    const bool is_same = got == wanted ? std::signbit(got) == std::signbit(wanted)
                                       : std::isfinite(wanted) && error <= (kIsDouble ? function.ulps : 1);
    ASSERT_TRUE(is_same || (std::isnan(got) && std::isnan(wanted))) << cat(
        name, '(', x, ", ", y, ") is ", got, ", not ", wanted, ": ", static_cast<double>(error), " ulps");
  }
}

TEST(CudaMath, EachFunctionAgreesWithC) {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("fma")) GTEST_SKIP() << "skipped: this processor has no fused multiply-add";
#endif
  const std::vector<MathCase> functions{
      {"exp", expl, {}, 1},     {"exp2", exp2l, {}, 1},         {"expm1", expm1l, {}, 2},
      {"log", logl, {}, 1},     {"log2", log2l, {}, 1},         {"log10", log10l, {}, 1},
      {"log1p", log1pl, {}, 2}, {"pow", {}, powl, 2},           {"sinh", sinhl, {}, 3},
      {"cosh", coshl, {}, 3},   {"tanh", tanhl, {}, 3},         {"asinh", asinhl, {}, 3},
      {"acosh", acoshl, {}, 3}, {"atanh", atanhl, {}, 3},       {"sin", sinl, {}, 3},
      {"cos", cosl, {}, 3},     {"tan", tanl, {}, 4},           {"asin", asinl, {}, 4},
      {"acos", acosl, {}, 4},   {"atan", atanl, {}, 3},         {"atan2", {}, atan2l, 3},
      {"hypot", {}, hypotl, 2}, {"erf", erfl, {}, 4},           {"erfc", erfcl, {}, 6},
      {"fmod", {}, fmodl, 0},   {"copysign", {}, copysignl, 0}, {"lgamma", lgammal, {}, 4, 1}};
  Jit jit(host_target());
  for (const MathCase& function : functions) {
    expect_as_libm<double>(jit, function);
    expect_as_libm<float>(jit, function);
  }
}

}  // namespace
}  // namespace spanlight::test
