// A merge sort with a launch for each round. Every work-item takes one element, and counts those that come
// before it in the sorted runs that the round merges.
#pragma once

#include "codegen/schedule/gpu/teams.h"

namespace spanlight::codegen::gpu {

struct Sorting {
  int64_t rows = 1;
  int64_t length = 1;
  /// Whether the element at one position of a row comes before that at another. Of equal ones, the earlier
  /// does.
  std::function<Expr(const Index& row, const Index& first, const Index& second)> precedes;
  /// Takes the position of the element that belongs at a place.
  std::function<void(const Index& row, const Index& place, const Index& position)> finish;
};

void launch_merge_sort(ProgramBuilder& builder, const Sorting& sorting, const Target& target);

}  // namespace spanlight::codegen::gpu
