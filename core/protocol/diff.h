// What differs between two models, A and B: the request and its answer. Every number here is finite.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/change.h"
#include "core/ir/graph.h"
#include "core/ir/model.h"
#include "core/options/options.h"

namespace spanlight {

/// The one that matters most comes first.
enum class LayerChange : uint8_t { Added, Removed, Ops, Weights, Renamed };

/// `added`, `ops`
std::string to_string(LayerChange change);

struct WeightChange {
  /// Full names. One is empty where only the other model has the weight.
  std::string name_a;
  std::string name_b;
  TensorType type_a;
  TensorType type_b;
  /// The root mean square of the difference, over A's own. Absent where the two cannot be compared element by
  /// element, and then so are the next two figures.
  std::optional<double> error;
  double max_abs = 0;
  int64_t changed_elements = 0;
  /// `weight: 1 of 36,864 values, by 0.4%`
  std::string text;
};

/// A layer as one of the two models has it.
struct LayerSide {
  ScopeId scope;
  std::string path;
  std::string class_name;
};

/// A row of the tree that merges both models: a pair of layers, or a layer that only one has.
struct DiffLayer {
  std::optional<LayerSide> a;
  std::optional<LayerSide> b;
  /// Index among the rows. The first is the outermost, and its own parent.
  uint32_t parent = 0;
  /// How it differs itself, in the order of LayerChange. A layer within one that was added or removed has
  /// none.
  std::vector<LayerChange> changes;
  /// Those changes in words.
  std::string detail;
  std::vector<WeightChange> weights;
  /// Whether it has another number only because a sibling was added or removed, which is no change.
  bool is_renumbered = false;

  // After a run.
  /// The root mean square of the difference between the last values that both compute within it, over B's.
  std::optional<double> error;
  /// With all that lies within it. A is `before`.
  std::optional<Change> time;

  /// A's, where that has the layer.
  const LayerSide& side() const { return a ? *a : *b; }
};

struct DiffRun {
  /// The row of the first layer whose values differ by more than rounding explains.
  std::optional<uint32_t> first_parting;
  /// As in DiffLayer, for the worst output. Absent where the outputs cannot be compared.
  std::optional<double> error;
  Change time;
  bool is_steady = true;
};

/// One of the models as it was compared, for the window to draw.
struct DiffModel {
  ModelInfo info;
  /// The `imported` stage. Absent where the file has none.
  std::optional<Graph> graph;
};

struct DiffReport {
  bool are_same = false;
  bool have_nothing_in_common = false;
  /// The finding, in a few sentences.
  std::string summary;
  std::vector<std::string> notes;
  /// In the order of a walk through the tree, parents first.
  std::vector<DiffLayer> layers;
  /// Why the two cannot run on the same inputs; empty where they can.
  std::string run_refusal;
  std::optional<DiffRun> run;
  /// A and B, where they were asked for.
  std::vector<DiffModel> models;
};

struct DiffRequest {
  using Answer = DiffReport;
  static constexpr const char* kName = "diff";
  /// A and B.
  ModelOptions model;
  ModelOptions other;
  int threads = 0;
  /// Also runs both on A's inputs, and times each for about `seconds`.
  bool run = false;
  double seconds = 1;
  bool gives_models = false;
};

}  // namespace spanlight
