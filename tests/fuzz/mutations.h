// Changes a valid input a little, in ways that keep enough of its structure to get past the first check.
#pragma once

#include <cstdint>
#include <random>
#include <string>

namespace spanlight::fuzz {

class Random {
 public:
  explicit Random(uint64_t seed) : session_(seed) {}

  uint64_t below(uint64_t end) { return end == 0 ? 0 : session_() % end; }
  bool one_in(uint64_t count) { return below(count) == 0; }
  template <typename Items>
  auto& among(Items& items) {
    return items[below(items.size())];
  }
  /// Small, or at the edge of some width.
  int64_t telling_number();

 private:
  std::mt19937_64 session_;
};

/// Flips, numbers of any width, cuts and repeats. Where `keeps_size`, the offsets within it stay right.
void mutate_bytes(std::string& bytes, Random& random, bool keeps_size = false);
/// Also inserts instructions.
void mutate_pickle(std::string& bytes, Random& random);
/// Replaces, drops or repeats whole values, so that the text mostly stays JSON.
void mutate_json(std::string& text, Random& random);

}  // namespace spanlight::fuzz
