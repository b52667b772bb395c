// Lays the layers of two models into one tree.
#pragma once

#include <vector>

#include "app/diff/alignment.h"
#include "core/protocol/diff.h"

namespace spanlight {

/// A's tree in the order that it runs, with each layer that only B has after the one that precedes it there.
/// The rows have their sides and parents, and no changes yet. Left out are B's mere wrappers, and what only
/// one model has and holds nothing.
std::vector<DiffLayer> merge_trees(const ModelLayers& a, const ModelLayers& b, const Alignment& alignment);

}  // namespace spanlight
