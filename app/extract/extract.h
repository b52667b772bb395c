// A layer as a folder that runs in PyTorch.
#pragma once

#include "app/session/sessions.h"

namespace spanlight {

ExtractReport answer_request(const ExtractRequest& request, Sessions& sessions, const ProgressSink& progress);

}  // namespace spanlight
