// One stage of the compiler as the window holds it: the graph, and a way to any node of it.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight::ui {

inline constexpr const char* kSourceStage = "source";

class Stage {
 public:
  struct Entry {
    const Node* node = nullptr;
    /// The graph or region that holds the node.
    const Graph* graph = nullptr;
    /// Its kernel, if it has one.
    const Group* group = nullptr;
  };

  Stage(std::string name, Graph graph);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  const std::string& name() const { return name_; }
  /// The source stage holds PyTorch's ops, which have no device or backend yet.
  bool is_source() const { return name_ == kSourceStage; }
  const Graph& graph() const { return graph_; }
  /// Every node, those of regions too.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(NodeId id) const;

 private:
  void index(const Graph& graph);

  std::string name_;
  Graph graph_;
  std::vector<Entry> entries_;
  std::unordered_map<NodeId, size_t> positions_;
};

/// Whether a node does something, as inputs and constants do not.
bool is_op(const Node& node);

}  // namespace spanlight::ui
