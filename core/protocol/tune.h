// The fastest rules within an error: the request and its answer.
#pragma once

#include <optional>
#include <string>

#include "core/options/options.h"

namespace spanlight {

struct TuneReport {
  std::string summary;
};

struct TuneRequest {
  using Answer = TuneReport;
  static constexpr const char* kName = "tune";
  ModelOptions model;
  int threads = 0;
};

}  // namespace spanlight
