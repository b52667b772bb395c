// Tells where an op of the source graph makes an infinity out of finite numbers.
#pragma once

#include "app/reference/calls.h"

namespace spanlight::reference {

/// How many infinities the call made. Those that it only passes on do not count, and nor do a mask's: the
/// logarithm of 0, or a huge negative constant that leaves the dtype's range.
int64_t count_overflows(const Call& call, const Values& results);

}  // namespace spanlight::reference
