// Reads from a final graph what the search needs to know of its layers.
#pragma once

#include <unordered_map>
#include <vector>

#include "app/tune/bench.h"
#include "core/ir/graph.h"

namespace spanlight::tuning {

class Layers {
 public:
  /// `origins` must outlive it.
  Layers(const Graph& final_graph, const Origins& origins);

  const std::vector<Layer>& all() const { return layers_; }
  /// In the same model under any rules.
  std::vector<Form> forms_in(const Graph& final_graph) const;

  struct Part {
    size_t layer = 0;
    double fraction = 0;
  };
  /// The layers whose products a kernel holds, by their share of its work.
  std::vector<Part> parts_of(const Graph& graph, const Group& kernel) const;

 private:
  /// Absent for a node that is no product.
  std::optional<size_t> layer_of(const Graph& graph, const Node& node) const;

  const Origins* origins_;
  std::vector<Layer> layers_;
  std::unordered_map<ScopeId, size_t> by_scope_;
};

/// Equal for two graphs of one model with the same nodes, places and kernels, whatever reasons they give.
size_t identity_of(const Graph& graph);

}  // namespace spanlight::tuning
