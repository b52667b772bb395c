// Hashes of several parts, for telling things apart within one process.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace spanlight {

/// The order of the two matters.
inline uint64_t combine_hashes(uint64_t first, uint64_t second) {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  uint64_t bits = ((first ^ (first >> 29U)) * kOddMultiplier) + second + 1;
  bits = (bits ^ (bits >> 32U)) * kOddMultiplier;
  return bits ^ (bits >> 31U);
}

inline uint64_t hash_text(std::string_view text) { return std::hash<std::string_view>()(text); }

}  // namespace spanlight
