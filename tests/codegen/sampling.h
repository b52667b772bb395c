// Picks the kernel cases that are compared with LibTorch on a device that compiles slowly, and counts them.
//
// Within one test, a case is picked if it has an op or a dtype that none before it had, or an anchor that has
// not yet run on its device. So are the cases of the first seed of each device, which tests of a single case
// use, and of one seed in `sampling_stride()`.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/ir/graph.h"

namespace spanlight::test {

/// Whether to compare this case. A test's report has the counts, as the properties `cases` and `compared`.
bool take_sample(uint64_t seed, const Graph& body);
/// How many of the running test's comparisons had this op.
uint64_t times_compared(std::string_view op);

}  // namespace spanlight::test
