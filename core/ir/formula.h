// Scalar expressions that say what an op computes, in the few primitives that every backend knows.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/ir/attribute.h"

namespace spanlight {

enum class Primitive : uint8_t {
  // Leaves.
  Constant,  ///< `value`
  Operand,   ///< The element of the op's operand `index`, in that operand's compute type.
  Reduced,   ///< The result of the row's reduction `index`.
  Position,  ///< Int64: the element's row-major position among the reduced axes.
  /// To the formula's dtype as C does, and to bool by `!= 0`.
  Cast,
  // Arithmetic on operands of the formula's dtype. Integers wrap. On bool, Add and Max are "or", and
  // Multiply and Min are "and".
  Add,
  Subtract,
  Multiply,
  Negate,
  Abs,
  /// Integers truncate, and never trap: `x / 0` and `x % 0` are 0, and the lowest value over -1 wraps.
  Divide,
  Remainder,
  /// NaN wins.
  Min,
  Max,
  /// Floats only. Round goes to the even neighbour on a tie.
  Sqrt,
  Exp,
  Log,
  Erf,
  Tanh,
  Floor,
  Ceil,
  Truncate,
  Round,
  /// Floats: as C's pow. Integers: repeated multiplication, and 0, 1 or -1 for a negative exponent.
  Power,
  /// Floats only: the function of C's math library named by `value`, on one or two arguments.
  Library,
  // Bitwise on integers, logical on bool. A shift by a negative count or the width and more leaves 0, or
  // the sign for ShiftRight of a signed type.
  And,
  Or,
  Xor,
  Not,
  ShiftLeft,
  ShiftRight,
  // These give bool. Only NotEqual holds for NaN.
  Equal,
  NotEqual,
  Less,
  LessEqual,
  /// (condition, if true, if false)
  Select,
};

/// A cheap handle to an immutable expression; copies share it. Its dtype is never a 16-bit float.
class Formula {
 public:
  struct Term {
    Primitive primitive = Primitive::Constant;
    DType dtype = DType::Float32;
    std::vector<Formula> arguments;
    Attribute value;
    int index = 0;
  };

  explicit Formula(Term term);
  const Term& operator*() const { return *term_; }
  const Term* operator->() const { return term_.get(); }

  static Formula constant(Attribute value, DType dtype);
  static Formula operand(int index, DType dtype);
  static Formula reduced(int index, DType dtype);
  static Formula position();

  /// A constant of this formula's dtype.
  Formula like(Attribute value) const;

 private:
  std::shared_ptr<const Term> term_;
};

/// The dtype follows from the primitive and its arguments.
Formula apply(Primitive primitive, std::vector<Formula> arguments);
Formula library(const char* function, std::vector<Formula> arguments);
Formula cast(const Formula& x, DType dtype);
Formula select(const Formula& condition, const Formula& yes, const Formula& no);

Formula operator-(const Formula& x);
Formula operator+(const Formula& x, const Formula& y);
Formula operator-(const Formula& x, const Formula& y);
Formula operator*(const Formula& x, const Formula& y);
Formula operator/(const Formula& x, const Formula& y);
Formula operator<(const Formula& x, const Formula& y);
Formula operator&(const Formula& x, const Formula& y);
Formula operator|(const Formula& x, const Formula& y);
Formula operator+(const Formula& x, double y);
Formula operator-(const Formula& x, double y);
Formula operator*(const Formula& x, double y);
Formula operator/(const Formula& x, double y);
Formula operator<(const Formula& x, double y);
Formula operator>(const Formula& x, double y);

/// Combines `term` over a row. `combine` is Add, Multiply, Min or Max, and an empty row gives its identity.
struct Reduction {
  Primitive combine = Primitive::Add;
  Formula term;
};

/// What an op does to each row, a row being the elements that differ only along its `axes`: reductions in
/// order, each of which may use the earlier ones, and then a result.
struct RowProgram {
  std::vector<Reduction> reductions;
  Formula result;
  /// Whether `result` is evaluated for every element (softmax), or once a row from `Reduced` alone (sum).
  bool per_element = false;
};

}  // namespace spanlight
