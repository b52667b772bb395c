// Has the user's PyTorch time a model by layer, on the inputs that Spanlight runs it on.
#pragma once

#include "app/python/helper_process.h"
#include "core/protocol/record.h"

namespace spanlight {

class Sessions;

TorchRecord record_in_pytorch(const RecordRequest& request, Sessions& sessions, const OnHelperLine& on_line);

}  // namespace spanlight
