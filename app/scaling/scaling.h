// Measures or estimates a model at each size of an axis.
#pragma once

#include <functional>

#include "app/backends/peaks.h"
#include "app/session/session.h"

namespace spanlight {

/// After each size, the progress holds the report so far. A size that the model refuses is listed in the
/// report. Throws where it refuses them all, or has no such axis.
ScalingReport sweep(const ScalingRequest& request, Session& session, Peaks& peaks,
                    const std::function<void(const Progress&)>& progress = {});

}  // namespace spanlight
