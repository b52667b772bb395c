// Turns a source graph into the IR.
#pragma once

#include <string>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/model.h"
#include "core/passes/source_calls.h"
#include "core/runtime/foreign.h"
#include "importer/source_graph.h"

namespace spanlight {

struct ConvertOptions {
  /// One for each of the model's inputs. Symbols are bound from their shapes, and the values serve only to
  /// type an op that has no other rule.
  std::vector<Tensor> inputs;
  /// Converts dropout and batch norm as in eval mode, whatever the file says.
  bool treat_as_eval = false;
  ForeignProvider foreign;
  /// Whether to give the `source_calls`, which only a rule for LibTorch needs.
  bool records_calls = true;
};

struct Conversion {
  /// The `imported` stage: one `input` for each of the model's, and the user's tensors as outputs.
  Graph graph;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Problem> problems;
  std::vector<SourceCall> source_calls;
  /// Whether other inputs of the same types might convert otherwise.
  bool depends_on_input_values = false;
};

/// Throws where the inputs do not fit the model, and says what was expected.
Conversion convert(const SourceModel& model, const ConvertOptions& options);

/// The ATen and other names that have a converter, sorted.
std::vector<std::string> converted_ops();

}  // namespace spanlight
