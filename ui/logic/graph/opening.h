// Which boxes are open: at first, and so that a selection can be seen.
#pragma once

#include <string>
#include <vector>

#include "ui/logic/graph/box_tree.h"

namespace spanlight::ui {

/// Opens level after level while the picture stays small, and any box that holds most of the model, so that
/// it is neither a hairball nor one box. Stacks, fused kernels and lists stay closed.
OpenBoxes initially_open(const BoxTree& tree);

/// Opens so many levels of layers. A grouping is no level, and opens with the boxes beside it.
OpenBoxes open_to_depth(const BoxTree& tree, int depth);

/// Opens every layer or, where they are all open, the fused kernels and the lists too.
OpenBoxes opened_further(const BoxTree& tree, OpenBoxes open);

/// Names that outlast the ids: a scope's path, with `#2` for its second call of several, or for control flow
/// its source op, with `/1` for its first region. A path without `#` opens every call. A grouping goes by
/// one of its members, with `/stack`, `/kernel` or `/list`, and also opens for any box that is named within
/// it.
std::vector<std::string> names_of(const BoxTree& tree, const OpenBoxes& open);
OpenBoxes boxes_named(const BoxTree& tree, const std::vector<std::string>& names);

/// The items to bring into view for a selection: its focus, else the ops whose home it covers, else the ops
/// that it was folded into or whose constants it covers.
std::vector<ItemId> items_to_reveal(const BoxTree& tree, const Selection& selection,
                                    const Coverage& coverage);

/// Opens the way to each of a few items, and to the box that holds all of many. A kernel's card stays closed,
/// since it lists its ops.
OpenBoxes boxes_revealing(const BoxTree& tree, const std::vector<ItemId>& items);

/// What clicking an item selects.
Selection selection_of(const BoxTree& tree, ItemId id);

}  // namespace spanlight::ui
