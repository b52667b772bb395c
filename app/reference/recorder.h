// Records what some spans of a source graph do, while LibTorch runs the whole of it.
#pragma once

#include <vector>

#include "app/reference/recording.h"
#include "app/reference/reference.h"

namespace spanlight {

/// `is_chosen` goes by span. Throws where LibTorch cannot run those, or plain PyTorch could not.
RecordedSpans record_spans(const SourceModel& model, ReferenceOptions options,
                           const std::vector<bool>& is_chosen);

}  // namespace spanlight
