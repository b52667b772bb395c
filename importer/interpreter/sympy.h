// Reads the size expressions that torch.export writes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace spanlight {

struct SizeExpression {
  /// Absent where a symbol's value or a function is not known.
  std::optional<double> value;
  /// For people: `2*input_ids[1] + 1`.
  std::string text;
};

using SymbolLookup = std::function<SizeExpression(const std::string& symbol)>;

/// Reads both of sympy's spellings: `Mul(Integer(2), Symbol('s0', integer=True))` and `2*s0`. Throws where
/// the text is neither.
SizeExpression evaluate_sympy(std::string_view text, const SymbolLookup& lookup);

}  // namespace spanlight
