// Finds the axes of a model's inputs that may vary, and which of them can only vary together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/protocol/scaling.h"
#include "importer/source_graph.h"

namespace spanlight {

/// In the order of the inputs. Axes are tied where they share a symbol, where a guard equates them, or where
/// they are the lengths of one attention's keys and values, which torch.export leaves unchecked. Only
/// torch.export records any.
std::vector<DynamicAxis> dynamic_axes(const SourceModel& model);

/// The one that holds that axis of that input, or null.
const DynamicAxis* find_axis(const std::vector<DynamicAxis>& axes, size_t input, size_t axis);

/// The inputs that a name, a position, a list's name or a glob stands for. Throws where there is none, with a
/// message that starts with `where`.
std::vector<size_t> inputs_named(const ModelInfo& info, const std::string& name, const std::string& where);

struct NamedAxis {
  std::string inputs;
  /// A negative one counts from the end.
  int64_t axis = 0;

  /// Throws where the input has no such axis.
  size_t within(const std::string& input, size_t rank) const;
};

/// Reads `NAME:AXIS`, and gives nothing for any other text.
std::optional<NamedAxis> parse_named_axis(const std::string& text);

}  // namespace spanlight
