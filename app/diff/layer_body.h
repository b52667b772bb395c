// Cuts some of a model's ops out as a graph of their own, and sums that up in a form that can be compared.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "app/diff/model_layers.h"

namespace spanlight {

/// What the ops read of other ops, and the weights that they read, are its inputs. Its outputs are what
/// others read of it.
struct LayerBody {
  std::shared_ptr<const Graph> graph;
  /// For each output, its place among the body's outputs that the model returns; 0 for any other.
  std::vector<uint32_t> ranks;
  /// Its `if` and `while` are opaque and have no regions, whose ops lie beside them instead.
  bool has_control_flow = false;
};

/// `ops` are indices among the model's, in ascending order.
LayerBody cut_body(const ModelLayers& model, const std::vector<uint32_t>& ops);

/// After the passes that leave one spelling of each thing.
LayerBody simplified(const LayerBody& body, const Origins& origins);

/// An op with what decides its numbers: `leaky_relu`, and `slope=0.1`.
struct OpOutline {
  std::string name;
  std::vector<std::string> settings;
  friend auto operator<=>(const OpOutline&, const OpOutline&) = default;
};

struct BodySummary {
  /// Equal for two bodies of the same ops, attributes, types and connections.
  uint64_t hash = 0;
  /// Positions among the graph's inputs, of those that are read: the values and then the weights.
  std::vector<size_t> read_inputs;
  std::vector<TensorType> input_types;
  std::vector<TensorType> weight_types;
  /// In the order of their texts.
  std::vector<TensorType> output_types;
  /// The ops that compute, without the attributes that follow from a shape or an arrangement.
  std::vector<OpOutline> outline;
  /// The ops with their axes too, for bodies whose types differ.
  std::vector<OpOutline> outline_with_axes;
};

BodySummary summarise(const LayerBody& body);

}  // namespace spanlight
