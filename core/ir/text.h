// The IR as text, with its spans and devices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

struct TextLine {
  std::string text;
  /// The node that the line defines, if any.
  std::optional<NodeId> node;
};

/// `%7 = conv2d(%5, %6, stride=[2,2]) : f32[1,64,112,112] on cpu:0 from conv1, bn1`
std::vector<TextLine> to_lines(const Graph& graph, const Origins& origins, SpanNaming naming = {});
std::string to_text(const Graph& graph, const Origins& origins, SpanNaming naming = {});

}  // namespace spanlight
