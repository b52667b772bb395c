#include "codegen/loops/index.h"

#include <algorithm>
#include <compare>
#include <numeric>
#include <optional>
#include <tuple>

namespace spanlight::codegen {
namespace {

using Term = Index::Term;
using Kind = Atom::Kind;

std::strong_ordering compare(const Index& left, const Index& right);

std::strong_ordering compare(const Atom& left, const Atom& right) {
  if (&left == &right) return std::strong_ordering::equal;
  const auto key = [](const Atom& atom) {
    return std::tuple(atom.instruction, atom.kind, atom.divisor, atom.range.high);
  };
  const auto order = key(left) <=> key(right);
  return std::is_neq(order) ? order : compare(left.dividend, right.dividend);
}

std::strong_ordering compare(const Index& left, const Index& right) {
  auto order =
      std::pair(left.constant(), left.terms().size()) <=> std::pair(right.constant(), right.terms().size());
  for (size_t term = 0; std::is_eq(order) && term < left.terms().size(); ++term) {
    order = left.terms()[term].factor <=> right.terms()[term].factor;
    if (std::is_eq(order)) order = compare(*left.terms()[term].atom, *right.terms()[term].atom);
  }
  return order;
}

Index alone(const Term& term) { return {{term}, 0}; }

/// A number as `whole * unit + rest`.
struct Split {
  Index whole;
  Index rest;
  int64_t unit = 1;
};

/// The rest keeps the terms that are no multiples of `unit`.
Split split_multiples(const Index& index, int64_t unit) {
  std::vector<Term> whole;
  std::vector<Term> rest;
  for (const Term& term : index.terms()) {
    if (term.factor % unit == 0) {
      whole.push_back({term.atom, term.factor / unit});
    } else {
      rest.push_back(term);
    }
  }
  const int64_t units = floor_divide(index.constant(), unit);
  return {{std::move(whole), units}, {std::move(rest), index.constant() - (units * unit)}, unit};
}

/// A split by the largest factor of `divisor` that leaves a rest in [0, unit). This is what tells that all
/// lanes of `16 * i + lane` have one quotient by 64.
std::optional<Split> split_exactly(const Index& index, int64_t divisor) {
  std::vector<int64_t> units{divisor};
  for (const Term& term : index.terms()) units.push_back(std::gcd(term.factor, divisor));
  std::sort(units.rbegin(), units.rend());
  for (const int64_t unit : units) {
    if (unit == 1) break;
    const Split split = split_multiples(index, unit);
    const Range range = split.rest.range();
    const int64_t carry = floor_divide(range.low, unit);
    if (carry == floor_divide(range.high, unit))
      return Split{split.whole + carry, split.rest - (carry * unit), unit};
  }
  return std::nullopt;
}

Index divided(Kind kind, const Index& dividend, int64_t divisor, Range range) {
  return Index(
      Atom{kind, dividend.terms().back().atom->instruction, range, dividend.varies(), dividend, divisor});
}

/// Another spelling of `index` in which the remainder `low` has joined the digits above it, if there are any.
std::optional<Index> join_digits(const Index& index, const Term& low) {
  const Index& number = low.atom->dividend;
  const int64_t base = low.atom->divisor;
  const Index above = number / base;
  const Index others = index - alone(low);
  Index joined = others + ((number - (above * base)) * low.factor);
  if (joined.size() < index.size()) return joined;
  for (const Term& high : index.terms()) {
    if (high.atom->kind != Kind::Remainder || high.factor != low.factor * base) continue;
    const Index digits = (number + ((high.atom->dividend - above) * base)) % (base * high.atom->divisor);
    joined = others - alone(high) + (digits * low.factor);
    if (joined.size() < index.size()) return joined;
  }
  return std::nullopt;
}

Index recombine(const Index& index) {
  for (const Term& term : index.terms()) {
    if (term.atom->kind != Kind::Remainder) continue;
    if (const auto joined = join_digits(index, term)) return recombine(*joined);
  }
  return index;
}

}  // namespace

Index::Index(Atom atom) : terms_{{std::make_shared<const Atom>(std::move(atom)), 1}} {}

Index::Index(std::vector<Term> terms, int64_t constant) : terms_(std::move(terms)), constant_(constant) {}

Range Index::range() const {
  Range range{constant_, constant_};
  for (const auto& [atom, factor] : terms_) {
    range.low += factor * (factor > 0 ? atom->range.low : atom->range.high);
    range.high += factor * (factor > 0 ? atom->range.high : atom->range.low);
  }
  return range;
}

bool Index::varies() const {
  return std::any_of(terms_.begin(), terms_.end(), [](const Term& term) { return term.atom->varies; });
}

Index Index::varying_part() const {
  std::vector<Term> terms = terms_;
  std::erase_if(terms, [](const Term& term) { return !term.atom->varies; });
  return {std::move(terms), 0};
}

int64_t Index::size() const {
  int64_t atoms = 0;
  for (const Term& term : terms_) atoms += 1 + term.atom->dividend.size();
  return atoms;
}

Index& Index::operator+=(const Index& other) {
  constant_ += other.constant_;
  for (const Term& term : other.terms_) {
    const auto place = std::find_if(terms_.begin(), terms_.end(), [&](const Term& own) {
      return std::is_gteq(compare(*own.atom, *term.atom));
    });
    if (place != terms_.end() && std::is_eq(compare(*place->atom, *term.atom))) {
      place->factor += term.factor;
    } else {
      terms_.insert(place, term);
    }
  }
  std::erase_if(terms_, [](const Term& term) { return term.factor == 0; });
  return *this;
}

bool operator==(const Index& left, const Index& right) { return std::is_eq(compare(left, right)); }

Index operator+(Index left, const Index& right) {
  left += right;
  return left;
}

Index operator-(Index left, const Index& right) {
  left += right * -1;
  return left;
}

Index operator*(const Index& index, int64_t factor) {
  if (factor == 0) return 0;
  std::vector<Term> terms = index.terms();
  for (Term& term : terms) term.factor *= factor;
  return {std::move(terms), index.constant() * factor};
}

Index operator/(const Index& index, int64_t divisor) {
  if (divisor == 1) return index;
  const auto [whole, rest, unit] = split_multiples(index, divisor);
  if (const auto split = split_exactly(rest, divisor))
    return whole + (split->whole / (divisor / split->unit));
  for (const Term& term : rest.terms()) {
    const Atom& atom = *term.atom;
    if (term.factor == 1 && atom.kind == Kind::Quotient) {
      return whole + ((atom.dividend + ((rest - alone(term)) * atom.divisor)) / (atom.divisor * divisor));
    }
    if (atom.kind == Kind::Remainder && atom.divisor % divisor == 0 && rest == alone({term.atom, 1})) {
      return whole + ((atom.dividend / divisor) % (atom.divisor / divisor));
    }
  }
  const Range range = rest.range();
  return whole + divided(Kind::Quotient, rest, divisor,
                         {floor_divide(range.low, divisor), floor_divide(range.high, divisor)});
}

Index operator%(const Index& index, int64_t divisor) {
  if (divisor == 1) return 0;
  const Index rest = split_multiples(index, divisor).rest;
  if (const auto split = split_exactly(rest, divisor)) {
    return ((split->whole % (divisor / split->unit)) * split->unit) + split->rest;
  }
  for (const Term& term : rest.terms()) {
    if (term.atom->kind == Kind::Remainder && (term.factor * term.atom->divisor) % divisor == 0) {
      return (rest - alone(term) + (term.atom->dividend * term.factor)) % divisor;
    }
  }
  return divided(Kind::Remainder, rest, divisor, {0, divisor - 1});
}

int64_t common_factor(const Index& index, int64_t limit) {
  int64_t factor = std::gcd(limit, index.constant());
  for (const Term& term : index.terms()) factor = std::gcd(factor, term.factor);
  return factor;
}

Index dot(const Coordinates& coordinates, const std::vector<int64_t>& strides) {
  Index sum;
  for (size_t axis = 0; axis < coordinates.size(); ++axis) sum += coordinates[axis] * strides[axis];
  return recombine(sum);
}

Index flatten(const Coordinates& coordinates, const Shape& shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return dot(coordinates, strides);
}

Coordinates unflatten(const Index& position, const Shape& shape) {
  Coordinates coordinates(shape.size());
  const auto outermost =
      std::find_if(shape.begin(), shape.end(), [](int64_t size) { return size > 1; }) - shape.begin();
  int64_t stride = 1;
  for (int64_t axis = std::ssize(shape) - 1; axis >= outermost; --axis) {
    if (shape[axis] <= 1) continue;
    coordinates[axis] = axis == outermost ? position / stride : (position / stride) % shape[axis];
    stride *= shape[axis];
  }
  return coordinates;
}

int64_t floor_divide(int64_t number, int64_t divisor) {
  return (number / divisor) - (number % divisor < 0 ? 1 : 0);
}

int64_t ceil_divide(int64_t number, int64_t divisor) { return floor_divide(number + divisor - 1, divisor); }

}  // namespace spanlight::codegen
