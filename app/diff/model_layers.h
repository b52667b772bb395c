// A model as a diff sees it: for each layer, the ops that an output depends on, and the weights.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/ir/graph.h"
#include "importer/source_graph.h"

namespace spanlight {

struct ModelView {
  const Origins& origins;
  /// The `imported` stage, in which each op still lies in the layer that called it. Null for a checkpoint.
  const Graph* graph = nullptr;
  /// Gives the weights' values. Without it, layers of one structure are told apart only by their names.
  const SourceModel* source = nullptr;
};

struct LayerWeight {
  /// `layer1.0.conv1.weight`, and what follows its layer's path in that.
  std::string name;
  std::string short_name;
  TensorType type;
  /// Null where the file has no values for it.
  std::shared_ptr<const StoredTensor> values;
  /// A buffer, or a weight that is tied to another: what a checkpoint may leave out.
  bool is_optional = false;
  /// False where the graph has no use for it. PT2E leaves the floats beside their codes.
  bool is_read = true;
};

/// An op of the graph or of one of its regions.
struct LayerOp {
  const Node* node = nullptr;
  ScopeId layer;
  /// For control flow, these include the results of its regions.
  std::vector<Value> operands;
  /// Indices among the ops.
  std::vector<uint32_t> readers;
};

/// PyTorch's `parametrizations` of a module only hold its weights in another form, so they count as part of
/// it. It refers to the view's model.
class ModelLayers {
 public:
  explicit ModelLayers(const ModelView& view);

  const Origins& origins() const { return view_.origins; }
  const Graph* graph() const { return view_.graph; }
  size_t size() const { return origins().scopes().size(); }

  /// In the order they run, without inputs and constants.
  const std::vector<LayerOp>& ops() const { return ops_; }
  /// Indices among those: of a layer's own, and of all within it.
  const std::vector<uint32_t>& own_ops(ScopeId layer) const { return own_ops_[layer.value]; }
  const std::vector<uint32_t>& ops_within(ScopeId layer) const { return ops_within_[layer.value]; }
  /// Absent for an input or a constant.
  std::optional<uint32_t> op_giving(Value value) const;
  const Node& producer(Value value) const { return *nodes_.at(value.node); }

  const std::vector<LayerWeight>& weights(ScopeId layer) const { return weights_[layer.value]; }
  /// Whether a constant is one of those, and not a table that the code holds. Zero points that are all 0
  /// count as a table, since the importer leaves them out of some forms.
  bool is_weight(const Node& constant) const;
  /// The scope that stands for this one.
  ScopeId layer_of(ScopeId scope) const { return layer_of_[scope.value]; }

 private:
  void list_weights();
  void list_ops();
  void find_unread_weights(const std::unordered_set<std::string_view>& read_keys);

  ModelView view_;
  std::vector<ScopeId> layer_of_;
  std::unordered_map<NodeId, const Node*> nodes_;
  NodePositions op_positions_;
  std::vector<LayerOp> ops_;
  std::vector<std::vector<uint32_t>> own_ops_;
  std::vector<std::vector<uint32_t>> ops_within_;
  std::vector<std::vector<LayerWeight>> weights_;
  std::unordered_set<std::string> weight_keys_;
};

/// Whether an op only gives its operand's elements in another arrangement, which each form of a model does in
/// its own way.
bool only_arranges(const Node& node);

}  // namespace spanlight
