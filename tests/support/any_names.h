// Attributes under names that the product never spells, and that core/ir/names.h therefore lacks.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/ir/attribute.h"

namespace spanlight::test {

using NamedValues = std::vector<std::pair<std::string, Attribute>>;

inline Attributes attributes_of(const NamedValues& values) {
  Attributes attributes;
  for (const auto& [name, value] : values) attributes.set(name, value);
  return attributes;
}

}  // namespace spanlight::test
