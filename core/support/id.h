// Indices that cannot be mixed up with one another.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>

namespace spanlight {

template <typename Tag>
struct Id {
  uint32_t value = 0;
  friend auto operator<=>(Id, Id) = default;
  friend std::string to_string(Id id) { return std::to_string(id.value); }
};

}  // namespace spanlight

template <typename Tag>
struct std::hash<spanlight::Id<Tag>> {
  size_t operator()(spanlight::Id<Tag> id) const noexcept { return id.value; }
};
