// Reads a model file of any kind, which it tells from the content.
#pragma once

#include <functional>
#include <string>

#include "importer/source_graph.h"

namespace spanlight {

/// Reads a TorchScript archive. It needs LibTorch, so the application hands it over.
using TorchScriptReader = std::function<SourceModel(const std::string& path)>;

struct ReadOptions {
  /// Which program of an archive; empty for the first.
  std::string program;
  TorchScriptReader torchscript;
};

SourceModel read_model(const std::string& path, const ReadOptions& options);

}  // namespace spanlight
