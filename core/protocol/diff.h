// What differs between two models: the request and its answer.
#pragma once

#include <optional>
#include <string>

#include "core/options/options.h"

namespace spanlight {

struct DiffReport {
  std::string summary;
};

struct DiffRequest {
  using Answer = DiffReport;
  static constexpr const char* kName = "diff";
  ModelOptions model;
  std::optional<ModelOptions> other;
  int threads = 0;
};

}  // namespace spanlight
