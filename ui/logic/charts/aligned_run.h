// Gives a run of another file the layer names of the open one, so that the two can be compared by path.
#pragma once

#include "core/runtime/profile.h"

namespace spanlight::ui {

/// Both are reports that `summarised` made. Those hold only paths, so layers pair up by their names and the
/// names within them: through wrappers, and past a layer that was inserted among unlike ones.
RunReport aligned_with(const RunReport& before, const RunReport& after);

}  // namespace spanlight::ui
