// The one exception that Spanlight throws, and the helpers that word it.
#pragma once

#include <stdexcept>

#include "core/support/text.h"

namespace spanlight {

/// A failure whose message is a sentence for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(cat(parts...));
}

template <typename... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) fail(parts...);
}

}  // namespace spanlight
