// The files of an extracted layer, and where they may go.
#pragma once

#include <string>
#include <vector>

#include "core/support/file_identity.h"

namespace spanlight {

inline constexpr const char* kLayerCodeFile = "layer.py";
inline constexpr const char* kLayerWeightsFile = "weights.pt";
inline constexpr const char* kLayerInputsFile = "inputs.pt";
inline constexpr const char* kLayerOutputsFile = "outputs.pt";

/// It tells the code from a user's own file of that name.
inline constexpr const char* kLayerCodeFirstLine =
    R"("""A part of a model in plain PyTorch, as `spanlight extract` wrote it.""")";

/// Throws unless writing the files would replace nothing but an earlier extract, and none that is `in_use`.
void require_room_for_layer(const std::string& folder, const std::vector<NamedFile>& in_use);

}  // namespace spanlight
