// Chooses a model's input values: the user's, else the file's samples, else seeded ones.
#pragma once

#include <string>
#include <vector>

#include "app/session/samples.h"
#include "core/options/table.h"
#include "importer/source_graph.h"

namespace spanlight {

struct ChosenInputs {
  /// One for each input, unless some are missing.
  std::vector<Tensor> values;
  /// The inputs whose shape neither the file nor the user gives.
  std::vector<std::string> missing;
  /// What was converted or seeded.
  std::vector<std::string> notes;
  /// The inputs whose values come from no real data.
  std::vector<std::string> made_up;
};

/// Throws where an array or a shape belongs to no input.
ChosenInputs choose_inputs(const SourceModel& model, const ModelOptions& options);

/// The types that those values have, without making any. It also throws where a shape is missing.
std::vector<TensorType> input_types(const SourceModel& model, const ModelOptions& options);

/// The samples of an .npz file in which each array has one more leading axis than its input. An input that
/// the file lacks has the run's value in each. Throws where an array does not fit the run's `inputs`.
Samples read_samples(const SourceModel& model, const std::string& path, const std::vector<Tensor>& inputs);

}  // namespace spanlight
