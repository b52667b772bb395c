// One op of a source graph on LibTorch's own values, with PyTorch's views and writes in place.
#pragma once

#include <ATen/core/ivalue.h>

#include <string>
#include <utility>
#include <vector>

#include "importer/source_graph.h"

namespace spanlight::reference {

using Values = std::vector<c10::IValue>;

/// A node with its arguments, in the node's order.
struct Call {
  const SourceNode& node;
  Values arguments;

  /// Null where the node has no such argument.
  c10::IValue* find(std::string_view name);
};

/// A list's or a tuple's.
Values items_of(const c10::IValue& sequence);
c10::IValue list_of(const Values& items);

/// Calls the op by its schema in LibTorch's registry, and gives one value for each return.
Values call_registered(Call call);
/// The same for the first overload of `target` that takes just these values.
c10::IValue call_matching(const std::string& target, const Values& arguments);

/// Runs what has no such schema: Python's operators, TorchScript's containers, and the ops that PyTorch
/// defines in Python. Absent for any other node.
std::optional<Values> call_unregistered(Call& call);

/// Runs any node that has no blocks.
Values call_op(Call& call);

/// Changes the arguments as `model.eval()` would have.
void leave_training_mode(Call& call);

}  // namespace spanlight::reference
