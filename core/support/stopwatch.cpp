#include "core/support/stopwatch.h"

#include <chrono>

namespace spanlight {
namespace {

int64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Stopwatch::Stopwatch() : start_(nanoseconds_now()) {}

double Stopwatch::milliseconds() const { return static_cast<double>(nanoseconds_now() - start_) / 1e6; }

}  // namespace spanlight
