// Recovers the user's names for a program's inputs and outputs from its pytree specs.
#pragma once

#include <string>
#include <vector>

#include "importer/formats/container/json.h"

namespace spanlight::formats {

/// One name for each leaf, tensor or not: `input_ids`, `images.0`, `logits`, `output_1`.
struct PortNames {
  /// Grouped by argument of `forward`, the positional ones first.
  std::vector<std::vector<std::string>> inputs;
  std::vector<std::string> outputs;
};

/// Empty where the program has no specs.
PortNames read_port_names(const JsonValue& graph_module);

}  // namespace spanlight::formats
