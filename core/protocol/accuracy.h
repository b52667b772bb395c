// What the rules and dtypes of a model cost in accuracy: the request and its answer.
#pragma once

#include <optional>
#include <string>

#include "core/options/options.h"

namespace spanlight {

struct AccuracyReport {
  std::string summary;
};

struct AccuracyRequest {
  using Answer = AccuracyReport;
  static constexpr const char* kName = "accuracy";
  ModelOptions model;
  std::optional<ModelOptions> other;
  int threads = 0;
};

}  // namespace spanlight
