#include "core/ir/attribute.h"

#include <algorithm>
#include <bit>

#include "core/support/error.h"

namespace spanlight {
namespace {

template <typename Kind>
const Kind& expect(const Attribute& attribute, const char* what) {
  const Kind* value = attribute.get_if<Kind>();
  require(value != nullptr, "expected ", what, ", but got ", attribute);
  return *value;
}

struct Spelling {
  std::string operator()(std::monostate /*none*/) const { return "none"; }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(Operand value) const { return cat('$', value.index); }
  std::string operator()(Complex value) const {
    return cat("complex(", value.real, ',', value.imaginary, ')');
  }
  std::string operator()(const Object& value) const { return cat('<', value.description, '>'); }
  std::string operator()(const Attribute::List& list) const {
    std::vector<std::string> parts;
    for (const Attribute& item : list) parts.push_back(attribute_text(item));
    return cat('[', join(parts, ","), ']');
  }
  std::string operator()(const auto& value) const { return cat(value); }
};

}  // namespace

Attribute::Attribute() = default;
Attribute::Attribute(bool value) : value_(value) {}
Attribute::Attribute(int value) : value_(int64_t{value}) {}
Attribute::Attribute(int64_t value) : value_(value) {}
Attribute::Attribute(double value) : value_(value) {}
Attribute::Attribute(const char* value) : value_(std::string(value)) {}
Attribute::Attribute(std::string value) : value_(std::move(value)) {}
Attribute::Attribute(DType value) : value_(value) {}
Attribute::Attribute(Operand value) : value_(value) {}
Attribute::Attribute(Complex value) : value_(value) {}
Attribute::Attribute(Object value) : value_(std::move(value)) {}
Attribute::Attribute(List value) : value_(std::move(value)) {}
Attribute::Attribute(const std::vector<int64_t>& values) : value_(List(values.begin(), values.end())) {}
Attribute::Attribute(const Attribute&) = default;
Attribute::Attribute(Attribute&&) noexcept = default;
Attribute& Attribute::operator=(const Attribute&) = default;
Attribute& Attribute::operator=(Attribute&&) noexcept = default;
Attribute::~Attribute() = default;

bool Attribute::is_number() const { return get_if<bool>() || get_if<int64_t>() || get_if<double>(); }

bool Attribute::flag() const { return get_if<int64_t>() ? integer() != 0 : expect<bool>(*this, "a bool"); }

int64_t Attribute::integer() const {
  return get_if<bool>() ? int64_t{flag()} : expect<int64_t>(*this, "an integer");
}

double Attribute::number() const {
  return get_if<bool>() || get_if<int64_t>() ? static_cast<double>(integer())
                                             : expect<double>(*this, "a number");
}

const std::string& Attribute::text() const { return expect<std::string>(*this, "a text"); }
DType Attribute::dtype() const { return expect<DType>(*this, "a dtype"); }
const Attribute::List& Attribute::list() const { return expect<List>(*this, "a list"); }

std::vector<int64_t> Attribute::integers() const {
  std::vector<int64_t> values;
  for (const Attribute& item : list()) values.push_back(item.integer());
  return values;
}

bool Attribute::operator==(const Attribute& other) const {
  if (get_if<double>() && other.get_if<double>()) {
    return std::bit_cast<uint64_t>(number()) == std::bit_cast<uint64_t>(other.number());
  }
  return value_ == other.value_;
}

std::string attribute_text(const Attribute& attribute) { return std::visit(Spelling{}, attribute.variant()); }

NamedAttribute::NamedAttribute(AttributeName given_name, Attribute given_value)
    : name(given_name), value(std::move(given_value)) {}

const Attribute* Attributes::find(AttributeName name) const {
  for (const NamedAttribute& item : items_) {
    if (item.name == name) return &item.value;
  }
  return nullptr;
}

const Attribute& Attributes::operator[](AttributeName name) const {
  const Attribute* value = find(name);
  require(value != nullptr, "the attribute '", name, "' is missing");
  return *value;
}

void Attributes::set(AttributeName name, Attribute value) {
  for (NamedAttribute& item : items_) {
    if (item.name != name) continue;
    item.value = std::move(value);
    return;
  }
  items_.emplace_back(name, std::move(value));
}

bool Attributes::operator==(const Attributes& other) const {
  return std::is_permutation(begin(), end(), other.begin(), other.end());
}

std::string to_string(const Attributes& attributes) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : attributes) parts.push_back(cat(name, '=', value));
  return join(parts, ", ");
}

}  // namespace spanlight
