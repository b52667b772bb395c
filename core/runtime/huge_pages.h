// Gives small weights huge pages to share. In small pages, a kernel that streams them misses the TLB all the
// time.
#pragma once

#include <span>

#include "core/ir/tensor.h"

namespace spanlight {

/// Moves tensors that are smaller than a huge page into one block, up to a few dozen megabytes. Each still
/// gives its memory back when it is no longer held.
void share_huge_pages(std::span<Tensor* const> tensors);

}  // namespace spanlight
