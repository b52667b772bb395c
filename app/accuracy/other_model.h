// Fits another file to a model, so that it can be the reference: its inputs, its outputs and its layers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/session/session.h"

namespace spanlight {

/// What is kept of a session, which may then be asked for other options.
struct ImportedModel {
  /// Of its file.
  std::string name;
  ModelInfo info;
  std::shared_ptr<const Graph> graph;
  std::vector<TensorType> input_types;
};

/// Throws where the file has no graph that can run.
ImportedModel imported_model(Session& session, const ModelOptions& options);

struct OtherModel {
  ImportedModel model;
  /// For each of its inputs, the model's that it gets.
  std::vector<size_t> inputs;

  /// Its inputs for a sample of the model's.
  std::vector<Tensor> inputs_for(const std::vector<Tensor>& sample) const;
};

/// A dynamic axis takes the model's size. Throws where the inputs do not fit.
OtherModel fit_other_model(const ImportedModel& model, Session& session, const ModelOptions& options);

/// For each of the model's outputs, the other's that has its name or place, and its shape.
std::vector<std::optional<size_t>> pair_outputs(const ImportedModel& model, const ImportedModel& other);

}  // namespace spanlight
