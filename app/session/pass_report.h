// Works out what each pass did, from the stages on either side of it.
#pragma once

#include <vector>

#include "core/lower/pipeline.h"

namespace spanlight {

/// `stages` start with `imported`, and were made under `options`.
PassReport report_passes(const std::vector<Stage>& stages, std::vector<PassRecord> passes);

}  // namespace spanlight
