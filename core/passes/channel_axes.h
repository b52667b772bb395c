// Follows the channels of a convolution, or the features of a linear layer, through the ops after it.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "core/ir/graph.h"

namespace spanlight {

class ChannelAxes {
 public:
  /// Takes in the graph's regions.
  explicit ChannelAxes(const Graph& graph);

  /// The axis along which a value's elements come from different filters, where that is known.
  std::optional<int64_t> of(Value value) const;

 private:
  void add(const Graph& graph);
  std::optional<int64_t> of_result(const Graph& graph, const Node& node) const;

  std::unordered_map<Value, int64_t> axes_;
};

}  // namespace spanlight
