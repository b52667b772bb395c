// Writes tensors as `torch.save` does.
#pragma once

#include <string>
#include <vector>

#include "app/reference/recording.h"

namespace spanlight {

/// A dictionary by name, which `torch.load` reads with `weights_only`. The file appears whole or not at all.
void save_tensors(const std::string& path, const std::vector<SavedTensor>& tensors);

}  // namespace spanlight
