// What `spanlight run --baseline` prints: PyTorch's time beside ours.
#pragma once

#include <string>

#include "core/analysis/torch_record.h"
#include "core/protocol/json.h"

namespace spanlight {

/// `ours` is a profile. The JSON has every layer, and the text those that tell most.
Json baseline_json(const TorchTimes& torch, const RunReport& ours, const Origins& origins);
std::string baseline_text(const TorchTimes& torch, const RunReport& ours, const Origins& origins);

}  // namespace spanlight
