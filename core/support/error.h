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

[[noreturn]] inline void throw_error(std::initializer_list<TextPart> parts) {
  throw Error(concatenate(parts));
}

template <typename... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw_error({TextPart(parts)...});
}

template <typename... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) throw_error({TextPart(parts)...});
}

}  // namespace spanlight
