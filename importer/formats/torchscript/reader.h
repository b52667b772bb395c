// Reads a TorchScript archive, traced, scripted or frozen, through LibTorch.
#pragma once

#include <string>

#include "importer/source_graph.h"

namespace spanlight {

/// Libraries of custom ops that the model needs must be loaded first; without them it opens but cannot run.
SourceModel read_torchscript(const std::string& path);

}  // namespace spanlight
