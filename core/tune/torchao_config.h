// Writes precision rules as a configuration for torchao's `quantize_`, as far as that can express them.
#pragma once

#include <string>
#include <vector>

#include "core/ir/origins.h"
#include "core/options/options.h"

namespace spanlight {

struct TorchaoConfig {
  /// A Python module. Whatever comes from the model stands in it only as a string.
  std::string text;
  /// How many layers it quantizes.
  int64_t layers = 0;
  /// What it does not express, each in a phrase.
  std::vector<std::string> left_out;

  /// One or two sentences.
  std::string summary() const;
};

TorchaoConfig torchao_config(const Origins& origins, const ModelOptions& options);

}  // namespace spanlight
