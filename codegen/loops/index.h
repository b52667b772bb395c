// Integer expressions for coordinates and offsets. They simplify as they are built, using the ranges of
// their variables, so that a chain of reshapes and transposes shows whether it reads consecutive elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "codegen/loops/program.h"

namespace spanlight::codegen {

/// Both ends are included.
struct Range {
  int64_t low = 0;
  int64_t high = 0;

  bool within(int64_t least, int64_t most) const { return least <= low && high <= most; }
};

struct Atom;

/// A constant plus multiples of atoms. Division rounds down, and divisors are positive.
class Index {
 public:
  struct Term {
    std::shared_ptr<const Atom> atom;
    int64_t factor = 1;
  };

  Index(int64_t constant = 0) : constant_(constant) {}
  explicit Index(Atom atom);
  /// The terms must be distinct and in the order that `terms()` gives.
  Index(std::vector<Term> terms, int64_t constant);

  int64_t constant() const { return constant_; }
  /// Those that depend only on earlier instructions come first.
  const std::vector<Term>& terms() const { return terms_; }
  bool is_constant() const { return terms_.empty(); }
  Range range() const;
  /// Whether it differs between the lanes of a vector.
  bool varies() const;
  /// The terms that differ between lanes.
  Index varying_part() const;
  /// How many atoms it has, nested ones included.
  int64_t size() const;

  Index& operator+=(const Index& other);

 private:
  std::vector<Term> terms_;
  int64_t constant_ = 0;
};

struct Atom {
  enum class Kind : uint8_t {
    Value,  ///< That of `instruction`.
    Lane,   ///< The lane's number, which `instruction` computes.
    Quotient,
    Remainder,
  };

  Kind kind = Kind::Value;
  /// For a quotient or remainder, the latest one that it depends on.
  InstructionId instruction = 0;
  /// It need only hold in the lanes that are not masked off.
  Range range;
  bool varies = false;
  Index dividend;
  int64_t divisor = 1;
};

/// A position in a tensor: one index for each logical axis.
using Coordinates = std::vector<Index>;

bool operator==(const Index& left, const Index& right);
Index operator+(Index left, const Index& right);
Index operator-(Index left, const Index& right);
Index operator*(const Index& index, int64_t factor);
Index operator/(const Index& index, int64_t divisor);
Index operator%(const Index& index, int64_t divisor);

/// The greatest divisor of `limit` that the index is always a multiple of.
int64_t common_factor(const Index& index, int64_t limit);

/// The sum of each coordinate times its stride, with the digits of one number put together again.
Index dot(const Coordinates& coordinates, const std::vector<int64_t>& strides);
/// A row-major position and its coordinates. The outermost coordinate is not wrapped.
Index flatten(const Coordinates& coordinates, const Shape& shape);
Coordinates unflatten(const Index& position, const Shape& shape);

int64_t floor_divide(int64_t number, int64_t divisor);
int64_t ceil_divide(int64_t number, int64_t divisor);

}  // namespace spanlight::codegen
