// Reads the two models of a diff as far as their imported graphs, which reads no weights.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "app/diff/model_layers.h"
#include "core/options/options.h"
#include "core/runtime/program.h"
#include "importer/convert.h"

namespace spanlight {

struct ComparedModel {
  /// What a sentence calls it: its file's name, or where the two have the same, `A` or `B`.
  std::string name;
  /// With the shapes that it was converted for, where those are the other model's.
  ModelOptions options;
  SourceModel source;
  /// Null for a checkpoint, and where `error` says why.
  std::shared_ptr<const Conversion> conversion;
  /// Why the file's ops cannot be compared, though it has some.
  std::string error;

  const Graph* graph() const { return conversion ? &conversion->graph : nullptr; }
  ModelView view() const { return {source.info.origins, graph(), &source}; }
};

/// A model that records no shapes, or that takes any, is converted for the other's. Throws where a file
/// cannot be read.
std::pair<ComparedModel, ComparedModel> read_both(const ModelOptions& a, const ModelOptions& b,
                                                  const ProgressSink& progress);

}  // namespace spanlight
