// The non-tensor arguments of an op, in the IR and in the source graph alike.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "core/ir/names.h"
#include "core/ir/tensor_type.h"

namespace spanlight {

/// Stands for a value that is computed elsewhere: in an opaque node, the input at `index`; in the source
/// graph, the source value with that number.
struct Operand {
  uint32_t index = 0;
  friend bool operator==(Operand, Operand) = default;
};

struct Complex {
  double real = 0;
  double imaginary = 0;
  friend bool operator==(Complex, Complex) = default;
};

/// Something only LibTorch understands, such as packed weights or a module. `handle` points to a
/// `c10::IValue`; outside the worker only the description remains.
struct Object {
  std::string description;
  std::shared_ptr<void> handle;
  friend bool operator==(const Object&, const Object&) = default;
};

class Attribute {
 public:
  using List = std::vector<Attribute>;
  using Variant =
      std::variant<std::monostate, bool, int64_t, double, std::string, DType, Operand, Complex, Object, List>;

  /// None.
  Attribute();
  Attribute(bool value);
  Attribute(int value);
  Attribute(int64_t value);
  Attribute(double value);
  Attribute(const char* value);
  Attribute(std::string value);
  Attribute(DType value);
  Attribute(Operand value);
  Attribute(Complex value);
  Attribute(Object value);
  Attribute(List value);
  Attribute(const std::vector<int64_t>& values);
  // Out of line, since the recursive variant is slow to compile.
  Attribute(const Attribute&);
  Attribute(Attribute&&) noexcept;
  Attribute& operator=(const Attribute&);
  Attribute& operator=(Attribute&&) noexcept;
  ~Attribute();

  const Variant& variant() const { return value_; }
  template <typename Kind>
  const Kind* get_if() const {
    return std::get_if<Kind>(&value_);
  }
  bool is_none() const { return value_.index() == 0; }
  /// A bool, an integer or a real number.
  bool is_number() const;

  // Each throws where the value is of another kind. Bools widen to integers, and both to numbers.
  bool flag() const;
  int64_t integer() const;
  double number() const;
  const std::string& text() const;
  DType dtype() const;
  const List& list() const;
  std::vector<int64_t> integers() const;

  /// Numbers compare by their bits: NaN equals NaN, and 0.0 differs from -0.0.
  bool operator==(const Attribute& other) const;

 private:
  Variant value_;
};

// A template, so that the many types that convert to an Attribute do not reach it.
std::string attribute_text(const Attribute& attribute);
template <typename Exactly>
  requires std::is_same_v<Exactly, Attribute>
std::string to_string(const Exactly& attribute) {
  return attribute_text(attribute);
}

struct NamedAttribute {
  NamedAttribute(AttributeName given_name, Attribute given_value);

  std::string name;
  Attribute value;
  friend bool operator==(const NamedAttribute&, const NamedAttribute&) = default;
};

/// A short list of attributes in the order they were given.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<NamedAttribute> items) : items_(items) {}

  const Attribute* find(AttributeName name) const;
  /// Throws where there is none of that name.
  const Attribute& operator[](AttributeName name) const;
  void set(AttributeName name, Attribute value);

  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }

  /// Order does not matter.
  bool operator==(const Attributes& other) const;

 private:
  std::vector<NamedAttribute> items_;
};

/// `stride=[2,2], groups=1`
std::string to_string(const Attributes& attributes);

}  // namespace spanlight
