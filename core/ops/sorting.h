// The part of each sorted row that an argsort gives.
#pragma once

#include <cstdint>

#include "core/ir/attribute.h"

namespace spanlight {

struct SortedPlaces {
  int64_t start = 0;
  int64_t count = 0;
};

inline SortedPlaces sorted_places(const Attributes& attributes, int64_t row_length) {
  if (attributes.find("start") == nullptr) return {0, row_length};
  return {attributes["start"].integer(), attributes["length"].integer()};
}

}  // namespace spanlight
