// The instructions that the threads of a warp execute together.
#pragma once

#include <span>

#include "tests/codegen/cuda/stand_in/ptx_code.h"

namespace spanlight::stand_in {

inline constexpr size_t kWarp = 32;

/// `warp` holds the values of each of its threads.
void execute_in_warp(const Statement& statement, std::span<std::vector<uint64_t>* const, kWarp> warp);

}  // namespace spanlight::stand_in
