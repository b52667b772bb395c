// Finds layers for the ops and weights that PT2E adds to a graph, which belong to no module.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "importer/formats/container/json.h"
#include "importer/formats/pt2/module_stack.h"

namespace spanlight::formats {

/// Each goes to the first layer that reads it. What only the model's caller reads goes to the one that made
/// its operand.
class QuantizerScopes {
 public:
  QuantizerScopes() = default;
  QuantizerScopes(const JsonValue& graph, ModuleStacks& stacks);

  /// Absent for any other node or input.
  std::optional<CallId> call_of_node(const JsonValue& node) const;
  std::optional<CallId> call_of_input(std::string_view name) const;

 private:
  std::unordered_map<const JsonValue*, CallId> nodes_;
  std::unordered_map<std::string_view, CallId> operands_;
};

}  // namespace spanlight::formats
