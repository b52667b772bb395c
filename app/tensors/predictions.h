// Reads a run's outputs as labels or tokens, where the model's file names them.
#pragma once

#include <string>
#include <vector>

#include "app/session/inputs.h"
#include "core/runtime/prediction.h"

namespace spanlight {

/// Empty where the file at `path` has no names, or they do not fit these outputs.
std::vector<Prediction> predictions_of(const std::string& path, const ModelInfo& info,
                                       const ChosenInputs& inputs, const std::vector<Tensor>& outputs);

}  // namespace spanlight
