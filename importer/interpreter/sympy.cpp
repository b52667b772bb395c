#include "importer/interpreter/sympy.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "importer/limits.h"

namespace spanlight {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Whether an int64 holds the number, with room for the sign.
bool is_small(double x) { return std::abs(x) < 0x1p62; }

template <typename Operation>
double on_bits(double x, double y) {
  if (!is_small(x) || !is_small(y)) return kNaN;
  return static_cast<double>(Operation()(static_cast<int64_t>(x), static_cast<int64_t>(y)));
}

template <typename Comparison>
double compared(double x, double y) {
  return Comparison()(x, y) ? 1 : 0;
}

/// Rounds the number's exact value, as Python does. Scaling by a power of ten first would tip near ties.
double rounded(double x, double digits) {
  constexpr double kMostDigits = 20;
  if (digits > kMostDigits || !is_small(x)) return x;
  if (digits <= 0) return std::nearbyint(x / std::pow(10, -digits)) * std::pow(10, -digits);
  const std::string text = fixed(x, static_cast<int>(digits));
  std::from_chars(text.data(), text.data() + text.size(), x);
  return x;
}

struct Operator {
  /// sympy's names for it, with a space before and after each.
  std::string_view names;
  /// As it is printed.
  std::string_view infix;
  Precedence precedence;
  double (*apply)(double, double);
};

/// A spelling comes before those that it starts with.
constexpr auto kOperators = std::to_array<Operator>({
    {" Or ", " or ", Precedence::Or, compared<std::logical_or<>>},
    {" And ", " and ", Precedence::And, compared<std::logical_and<>>},
    {" LShift ", " << ", Precedence::Shift, [](double x, double y) { return x * std::exp2(y); }},
    {" RShift ", " >> ", Precedence::Shift, [](double x, double y) { return std::floor(x / std::exp2(y)); }},
    {" Eq Equality ", " == ", Precedence::Comparison, compared<std::equal_to<>>},
    {" Ne Unequality ", " != ", Precedence::Comparison, compared<std::not_equal_to<>>},
    {" Le LessThan ", " <= ", Precedence::Comparison, compared<std::less_equal<>>},
    {" Ge GreaterThan ", " >= ", Precedence::Comparison, compared<std::greater_equal<>>},
    {" Lt StrictLessThan ", " < ", Precedence::Comparison, compared<std::less<>>},
    {" Gt StrictGreaterThan ", " > ", Precedence::Comparison, compared<std::greater<>>},
    {" BitwiseFn_bitwise_or ", " | ", Precedence::BitOr, on_bits<std::bit_or<>>},
    {" BitwiseFn_bitwise_xor ", " ^ ", Precedence::BitXor, on_bits<std::bit_xor<>>},
    {" BitwiseFn_bitwise_and ", " & ", Precedence::BitAnd, on_bits<std::bit_and<>>},
    {" Add ", " + ", Precedence::Sum, [](double x, double y) { return x + y; }},
    {" Sub ", " - ", Precedence::Sum, [](double x, double y) { return x - y; }},
    {" Pow PowByNatural FloatPow ", "**", Precedence::Power,
     [](double x, double y) { return std::pow(x, y); }},
    {" Mul ", "*", Precedence::Product, [](double x, double y) { return x * y; }},
    {" FloorDiv CleanDiv ", "//", Precedence::Product, [](double x, double y) { return std::floor(x / y); }},
    {" Rational IntTrueDiv FloatTrueDiv ", "/", Precedence::Product,
     [](double x, double y) { return x / y; }},
    {" Mod PythonMod ", "%", Precedence::Product,
     [](double x, double y) { return x - (y * std::floor(x / y)); }},
});

struct Function {
  /// With a space before and after each.
  std::string_view names;
  /// Folded over the arguments. A single argument is passed twice.
  double (*apply)(double, double);
};

constexpr auto kFunctions = std::to_array<Function>({
    {" CeilDiv ", [](double x, double y) { return std::ceil(x / y); }},
    {" Max max sym_max ", [](double x, double y) { return std::max(x, y); }},
    {" Min min sym_min ", [](double x, double y) { return std::min(x, y); }},
    {" floor FloorToInt ", [](double x, double) { return std::floor(x); }},
    {" ceiling ceil CeilToInt ", [](double x, double) { return std::ceil(x); }},
    {" TruncToInt TruncToFloat trunc int sym_int ", [](double x, double) { return std::trunc(x); }},
    {" RoundToInt round ", [](double x, double) { return std::nearbyint(x); }},
    {" RoundDecimal ", rounded},
    {" Abs abs ", [](double x, double) { return std::abs(x); }},
    {" sqrt _sym_sqrt ", [](double x, double) { return std::sqrt(x); }},
    {" log2 ", [](double x, double) { return std::log2(x); }},
    {" log ", [](double x, double) { return std::log(x); }},
    {" exp ", [](double x, double) { return std::exp(x); }},
    {" sin ", [](double x, double) { return std::sin(x); }},
    {" cos ", [](double x, double) { return std::cos(x); }},
    {" tan ", [](double x, double) { return std::tan(x); }},
    {" sinh ", [](double x, double) { return std::sinh(x); }},
    {" cosh ", [](double x, double) { return std::cosh(x); }},
    {" tanh ", [](double x, double) { return std::tanh(x); }},
    {" asin ", [](double x, double) { return std::asin(x); }},
    {" acos ", [](double x, double) { return std::acos(x); }},
    {" atan ", [](double x, double) { return std::atan(x); }},
});

/// The functions that give their argument.
constexpr std::string_view kIdentities =
    " Symbol Integer Float ToFloat Identity float sym_float cast_symbool_to_symint_guardless ";

bool is_among(std::string_view names, std::string_view name) {
  return names.find(cat(' ', name, ' ')) != std::string_view::npos;
}

template <typename Table>
const auto* find_named(const Table& table, std::string_view name) {
  const auto found =
      std::ranges::find_if(table, [&](const auto& entry) { return is_among(entry.names, name); });
  return found == table.end() ? nullptr : &*found;
}

std::string bracketed_unless(bool is_tight, const SizeExpression& operand) {
  return is_tight ? operand.text : cat('(', operand.text, ')');
}

/// Python raises an error where C++ gives NaN, as it does for a division by zero.
std::optional<double> applied(double (*apply)(double, double), std::optional<double> x,
                              std::optional<double> y) {
  if (!x || !y) return std::nullopt;
  const double result = apply(*x, *y);
  return std::isnan(result) ? std::nullopt : std::optional(result);
}

SizeExpression combined(const Operator& op, const SizeExpression& left, const SizeExpression& right) {
  std::optional<double> value = applied(op.apply, left.value, right.value);
  // One side may decide `and` or `or` whatever the other is.
  for (const std::optional<double> side : {left.value, right.value}) {
    if (op.precedence == Precedence::And && side == 0.0) value = 0;
    if (op.precedence == Precedence::Or && side && *side != 0) value = 1;
  }
  const bool chains = op.precedence != Precedence::Power && op.precedence != Precedence::Comparison;
  const bool is_left_tight = left.precedence > op.precedence || (chains && left.precedence == op.precedence);
  const bool is_right_tight =
      right.precedence > op.precedence || (op.infix == " + " && right.precedence == op.precedence);
  return {value,
          cat(bracketed_unless(is_left_tight, left), op.infix, bracketed_unless(is_right_tight, right)),
          op.precedence};
}

SizeExpression call(std::string_view name, const std::vector<SizeExpression>& arguments) {
  require(!arguments.empty(), "The size expression ", name, "() has no argument");
  for (const std::string_view prefix : {"math.", "torch.", "OpaqueUnaryFn_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  SizeExpression result = arguments[0];
  if (is_among(kIdentities, name)) return result;
  if (const Operator* op = find_named(kOperators, name)) {
    for (size_t index = 1; index < arguments.size(); ++index)
      result = combined(*op, result, arguments[index]);
    return result;
  }
  const Function* function =
      find_named(kFunctions, name == "round" && arguments.size() == 2 ? "RoundDecimal" : name);
  for (size_t index = arguments.size() == 1 ? 0 : 1; index < arguments.size(); ++index)
    result.value = function ? applied(function->apply, result.value, arguments[index].value) : std::nullopt;
  std::vector<std::string> parts;
  for (const SizeExpression& argument : arguments) parts.push_back(argument.text);
  return {result.value, cat(name, '(', join(parts, ", "), ')')};
}

bool is_in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// A precedence-climbing parser, which evaluates an expression and prints it as it reads.
class Parser {
 public:
  Parser(std::string_view text, const SymbolLookup& lookup) : text_(text), rest_(text), lookup_(&lookup) {}

  SizeExpression whole() {
    SizeExpression result = choice();
    expect(rest_.empty());
    return result;
  }

 private:
  static constexpr size_t kQuoted = 100;

  void expect(bool holds) const {
    require(holds, "The size expression '", text_.substr(0, kQuoted), "' cannot be read");
  }

  /// A word is taken only whole.
  bool take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    if (is_in_word(token.back()) && identifier_length() != token.size()) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  /// `yes if condition else no`
  SizeExpression choice() {
    limits::kNesting.check(++nesting_);
    SizeExpression result = operation(Precedence::Choice);
    if (take("if")) {
      const SizeExpression condition = operation(Precedence::Choice);
      expect(take("else"));
      const SizeExpression other = choice();
      if (!condition.value || *condition.value == 0)
        result.value = condition.value ? other.value : std::nullopt;
      result.text = cat(result.text, " if ", condition.text, " else ", other.text);
      result.precedence = Precedence::Choice;
    }
    --nesting_;
    return result;
  }

  /// Null where the next token is no operator that binds more tightly than `outer`.
  const Operator* take_operator(Precedence outer) {
    const std::string_view before = rest_;
    const auto* op = std::ranges::find_if(kOperators, [&](const Operator& candidate) {
      const size_t spaces = candidate.infix.starts_with(' ') ? 1 : 0;
      return take(candidate.infix.substr(spaces, candidate.infix.size() - (2 * spaces)));
    });
    if (op != kOperators.end() && op->precedence > outer) return op;
    rest_ = before;
    return nullptr;
  }

  /// Reads on for as long as the operators bind more tightly than `outer`.
  SizeExpression operation(Precedence outer) {
    limits::kNesting.check(++nesting_);
    SizeExpression result = prefixed();
    bool has_compared = false;
    while (const Operator* op = take_operator(outer)) {
      // PyTorch never writes a chain such as `a < b < c`, which does not mean `(a < b) < c`.
      expect(op->precedence != Precedence::Comparison || !std::exchange(has_compared, true));
      result = combined(*op, result,
                        operation(op->precedence == Precedence::Power ? Precedence::Sign : op->precedence));
    }
    --nesting_;
    return result;
  }

  SizeExpression prefixed() {
    const bool is_sign = take("-");
    if (!is_sign && !take("not")) return atom();
    const Precedence precedence = is_sign ? Precedence::Sign : Precedence::Not;
    SizeExpression operand = operation(precedence);
    if (operand.value) operand.value = is_sign ? -*operand.value : static_cast<double>(*operand.value == 0);
    return {operand.value,
            cat(is_sign ? "-" : "not ", bracketed_unless(operand.precedence == Precedence::Atom, operand)),
            precedence};
  }

  SizeExpression atom() {
    if (const char* closing = take("(") ? ")" : take("'") ? "'" : nullptr) {
      SizeExpression inner = choice();
      expect(take(closing));
      return inner;
    }
    if (take("`")) {
      const std::string symbol(rest_.substr(0, rest_.find('`')));
      rest_.remove_prefix(symbol.size());
      expect(take("`"));
      return (*lookup_)(symbol);
    }
    expect(!rest_.empty());
    if (std::isdigit(static_cast<unsigned char>(rest_[0])) != 0) return number();
    const std::string name = identifier();
    if (name == "True" || name == "False") return {name == "True" ? 1 : 0, name};
    if (name == "inf" || name == "math.inf") return {std::numeric_limits<double>::infinity(), "inf"};
    if (!take("(")) return (*lookup_)(name);
    std::vector<SizeExpression> arguments;
    while (!take(")")) {
      if (!skip_keyword_argument()) arguments.push_back(choice());
      take(",");
    }
    return call(name, arguments);
  }

  SizeExpression number() {
    double value = 0;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    const std::string_view digits = rest_.substr(0, end - rest_.data());
    rest_.remove_prefix(digits.size());
    return {value, std::string(digits)};
  }

  size_t identifier_length() const {
    return std::ranges::find_if_not(rest_, [](char letter) { return is_in_word(letter) || letter == '.'; }) -
           rest_.begin();
  }

  std::string identifier() {
    std::string name(rest_.substr(0, identifier_length()));
    expect(!name.empty());
    rest_.remove_prefix(name.size());
    return name;
  }

  /// Such as `integer=True`.
  bool skip_keyword_argument() {
    const std::string_view after = rest_.substr(identifier_length());
    if (!after.starts_with('=') || after.starts_with("==")) return false;
    rest_.remove_prefix(std::min(rest_.find_first_of(",)"), rest_.size()));
    return true;
  }

  std::string_view text_;
  std::string_view rest_;
  const SymbolLookup* lookup_;
  int nesting_ = 0;
};

}  // namespace

SizeExpression evaluate_sympy(std::string_view text, const SymbolLookup& lookup) {
  limits::kNameLength.check(text.size());
  return Parser(text, lookup).whole();
}

}  // namespace spanlight
