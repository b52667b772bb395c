// Reads the expressions of sizes, and the conditions on them, that torch.export writes.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace spanlight {

/// How tightly an expression's outermost operator holds its operands, as in Python.
enum class Precedence : uint8_t {
  Choice,
  Or,
  And,
  Not,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Sign,
  Power,
  Atom
};

struct SizeExpression {
  /// Absent where a symbol's value or a function is not known. A condition is 0 or 1.
  std::optional<double> value;
  /// For people: `2*input_ids[1] + 1`.
  std::string text;
  Precedence precedence = Precedence::Atom;
};

using SymbolLookup = std::function<SizeExpression(const std::string& symbol)>;

/// Reads both of sympy's spellings, `Mul(Integer(2), Symbol('s0', integer=True))` and `2*s0`, and the Python
/// of a guard, where any text between backticks is a symbol. Throws where the text is none of these.
SizeExpression evaluate_sympy(std::string_view text, const SymbolLookup& lookup);

}  // namespace spanlight
