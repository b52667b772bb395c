// One stage's graph as the window holds it, with an index of its nodes by id, by span and by edge.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/ir/graph.h"
#include "core/protocol/reports.h"

namespace spanlight::ui {

class StageIndex {
 public:
  struct Entry {
    const Node* node = nullptr;
    /// The graph or region that holds the node.
    const Graph* graph = nullptr;
    /// Its kernel, if it has one.
    const Group* group = nullptr;
    /// Copies, so that a walk over many entries need not visit their nodes.
    SpanId home;
    bool is_op = false;
    bool is_copy = false;
  };
  /// In `entries()`.
  using Positions = std::span<const uint32_t>;

  StageIndex(std::string name, Graph graph);
  StageIndex(const StageIndex&) = delete;
  StageIndex& operator=(const StageIndex&) = delete;

  const std::string& name() const { return name_; }
  /// The source stage holds PyTorch's ops, which have no device or backend yet.
  bool is_source() const { return name_ == kSourceStage; }
  const Graph& graph() const { return graph_; }
  /// Every node, those of regions too.
  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(NodeId id) const;
  uint32_t position(const Entry& entry) const { return static_cast<uint32_t>(&entry - entries_.data()); }

  /// The nodes that have this span, at home or not.
  Positions from_span(SpanId span) const { return by_span_[span.value]; }
  /// The two ends of the edges of `visit_edges`, once for each edge.
  Positions producers(const Entry& entry) const { return producers_[position(entry)]; }
  Positions readers(const Entry& entry) const { return readers_[position(entry)]; }

 private:
  /// Lists of numbers, by number, in one block of memory.
  class Lists {
   public:
    Lists() = default;
    explicit Lists(const std::vector<std::pair<uint32_t, uint32_t>>& members);
    Positions operator[](size_t list) const;

   private:
    std::vector<uint32_t> starts_;
    std::vector<uint32_t> members_;
  };

  void index(const Graph& graph);

  std::string name_;
  Graph graph_;
  std::vector<Entry> entries_;
  NodePositions positions_;
  Lists by_span_;
  Lists producers_;
  Lists readers_;
};

/// Whether a node does something, as inputs and constants do not.
bool is_op(const Node& node);
/// An op's label, or the name of an input or a weight.
std::string node_title(const Node& node);
/// `aten::add` of `aten::add_12`.
std::string_view without_number(std::string_view source);

/// Visits each value with each node that reads it. The operands of control flow go to the inputs of its
/// regions, and the regions' results to the node itself, which gives one of them.
void visit_edges(const Graph& graph, const std::function<void(Value, NodeId)>& visit);

}  // namespace spanlight::ui
