// Measures elapsed time.
#pragma once

#include <cstdint>

namespace spanlight {

class Stopwatch {
 public:
  Stopwatch();
  double milliseconds() const;

 private:
  int64_t start_;
};

}  // namespace spanlight
