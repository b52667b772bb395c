// Says which backends this Spanlight has, in both executables.
#pragma once

#include <vector>

#include "core/target/backend_info.h"

namespace spanlight {

/// The registered ones, and then LibTorch.
const std::vector<BackendInfo>& all_backends();

}  // namespace spanlight
