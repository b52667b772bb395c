// A layer as a folder that runs in PyTorch: the request and its answer.
#pragma once

#include <optional>
#include <string>

#include "core/options/options.h"

namespace spanlight {

struct ExtractReport {
  std::string summary;
};

struct ExtractRequest {
  using Answer = ExtractReport;
  static constexpr const char* kName = "extract";
  ModelOptions model;
  int threads = 0;
};

}  // namespace spanlight
