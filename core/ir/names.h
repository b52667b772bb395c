// The names of ops and attributes that code may spell out. A misspelt one would silently match nothing, so a
// literal that is not listed here does not compile.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

namespace spanlight {

// Each list is in alphabetical order.
// clang-format off

/// An op needs to be here only once a literal names it. `all_ops` checks that each of these is defined.
inline constexpr auto kOpNames = std::to_array<std::string_view>({
    "abs", "acos", "acosh", "add", "and", "arange", "argmax", "argmin", "argsort", "asin", "asinh",
    "assert", "atan", "atan2", "atanh", "attention", "avg_pool2d", "batch_norm", "broadcast", "cast",
    "ceil", "clamp", "concat", "constant", "conv2d", "copysign", "cos", "cosh", "cumprod", "cumsum",
    "dequantize", "device_copy", "div", "elu", "eq", "erf", "erfc", "exp", "exp2", "expm1", "fill",
    "floor", "floor_div", "fmod", "gather", "ge", "gelu", "gt", "hardshrink", "hardsigmoid", "hardswish",
    "hypot", "if", "input", "layer_norm", "le", "leaky_relu", "lgamma", "log", "log10", "log1p", "log2",
    "log_softmax", "lt", "matmul", "max", "max_pool2d", "maximum", "mean", "min", "minimum", "mish",
    "mul", "ne", "neg", "not", "opaque", "or", "packed_matmul", "pad", "pow", "prod", "quantize",
    "relayout", "relu", "remainder", "reshape", "rms_norm", "round", "rsqrt", "scatter", "shift_left",
    "shift_right", "sigmoid", "sign", "silu", "sin", "sinh", "slice", "softmax", "softplus", "softshrink",
    "softsign", "sqrt", "sub", "sum", "tan", "tanh", "transpose", "trunc", "update_slice", "variance",
    "where", "while", "xor"});

/// Those of the IR's ops, and of a call through LibTorch.
inline constexpr auto kAttributeNames = std::to_array<std::string_view>({
    "after", "alpha", "approximate", "axes", "axis", "before", "beta", "bits", "causal", "ceil_mode",
    "combine", "constant", "corrected", "correction", "count_padding", "descending", "dilation",
    "divisor", "dtype", "epsilon", "folded", "groups", "input_scale", "keep", "kernel", "key_scale",
    "lambda", "length", "max", "message", "min", "module", "name", "order", "overload", "padded_terms",
    "padding", "padding_value", "paired", "query_scale", "random", "safe", "scale", "shape", "slope",
    "start", "state", "step", "stride", "target", "tf32", "threshold", "unique_name", "value", "wide",
    "winograd", "wrap", "writes"});

/// Arguments of PyTorch's ops, which the source graph also holds as attributes.
inline constexpr auto kArgumentNames = std::to_array<std::string_view>({
    "W_prepack", "X", "Y_scale_i", "Y_zero_point_i", "_all_bases", "a", "additional_inputs", "attr",
    "bias", "broadcast_dimensions", "carried_inputs", "chunks", "dep_token", "destination", "dim", "dims",
    "dropout_p", "end", "fill_value", "half_to_float", "hx", "index", "indices", "input", "k",
    "memory_format", "operands", "other", "out", "output_scale", "output_zero_point", "packed_weight",
    "pred", "qa", "qb", "qx", "reduce_range", "running_mean", "scale_factors", "self", "size", "source",
    "src", "src_subclass_tensor", "storage_offset", "tensors", "types", "weight", "zero_point"});

// clang-format on

/// A binary search, which takes the compiler far less time than the library's.
constexpr bool is_listed(std::span<const std::string_view> names, std::string_view name) {
  size_t first = 0;
  for (size_t end = names.size(); first < end;) {
    const size_t middle = (first + end) / 2;
    const int order = name.compare(names[middle]);
    if (order == 0) return true;
    if (order < 0) {
      end = middle;
    } else {
      first = middle + 1;
    }
  }
  return false;
}

/// Never defined. A call of it stops the compiler, whose message shows this name.
void misspelt_or_missing_from_core_ir_names_h();

/// A literal that one of `Lists` holds, or any text that is known only at run time.
template <const auto&... Lists>
class CheckedName : public std::string_view {
 public:
  template <size_t Size>
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): that is the type of a literal.
  consteval CheckedName(const char (&literal)[Size]) : std::string_view(literal, Size - 1) {
    if (!(is_listed(Lists, *this) || ...)) misspelt_or_missing_from_core_ir_names_h();
  }

  template <typename Text>
    requires(!std::is_array_v<Text> && std::is_convertible_v<const Text&, std::string_view>)
  constexpr CheckedName(const Text& text) : std::string_view(text) {}
};

using OpName = CheckedName<kOpNames>;
using AttributeName = CheckedName<kAttributeNames, kArgumentNames>;

}  // namespace spanlight
