// Turns a selection into the names that a workspace keeps, and back.
#pragma once

#include "core/workspace/workspace.h"
#include "ui/logic/selection.h"

namespace spanlight::ui {

NamedSelection names_of(const Origins& origins, const Selection& selection);
/// As far as the model still has those names.
Selection selection_of(const Origins& origins, const NamedSelection& names);

/// The same layers and source ops in a model that was read again, as far as it still has them.
Selection carry_over(const Selection& selection, const Origins& from, const Origins& to);

}  // namespace spanlight::ui
