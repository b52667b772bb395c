// Finds the elements of a weight, a constant or a result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/program/load.h"
#include "importer/source_graph.h"

namespace spanlight {

/// Row-major. Throws where the model has no parameter or buffer of that name.
Tensor load_parameter(const SourceModel& model, const std::string& name);

/// The value of a `constant` node, in its layout. One that was folded is computed as it would be for a run.
Tensor evaluate_constant(const Node& constant, const Origins& origins, const ProgramOptions& options);

/// A node, and the graph or region that holds it.
struct FoundNode {
  const Graph* graph = nullptr;
  const Node* node = nullptr;
};

std::optional<FoundNode> find_node(const Graph& graph, const std::function<bool(const Node&)>& is_sought);

/// Runs the program once, and gives a value of its graph in row-major order: in a loop, that of the last
/// turn. Absent where no memory ever holds it, as inside a kernel or on a branch that is not taken.
std::optional<Tensor> capture(Program& program, const std::vector<Tensor>& inputs, const FoundNode& found,
                              uint32_t result, const std::function<Tensor(const Node&)>& constant_value);

}  // namespace spanlight
