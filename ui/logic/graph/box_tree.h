// A stage as nested boxes, and the edges between its nodes.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "core/ir/model.h"
#include "ui/logic/graph/constant_names.h"
#include "ui/logic/repeats.h"
#include "ui/logic/selection.h"
#include "ui/logic/statistics.h"

namespace spanlight::ui {

enum class ItemKind : uint8_t {
  Node,       ///< An op or an input. Constants are drawn inside their readers.
  Output,     ///< One of the model's outputs.
  Call,       ///< One call of a module.
  Container,  ///< A module that is never called, where its children run consecutively.
  Control,    ///< The regions of an `if` or `while`, and its node.
  Region,
  Offload,  ///< An outline around what one box holds of an offloaded region.
  Kernel,   ///< What one box holds of a fused kernel, where that is several of its children.
  Stack,    ///< A run of alike blocks that has no box to itself otherwise.
  List,     ///< Inputs or outputs whose names differ only in their numbers.
  Views,    ///< Views that follow one another. They are marks on their edge, and never open.
};

/// Names an item in a way that holds from stage to stage.
struct ItemKey {
  ItemKind kind = ItemKind::Node;
  /// Of the node, output, call or scope.
  uint32_t id = 0;
  /// A container's call, a region's position, or 1 for a list of outputs.
  uint32_t detail = 0;
  /// Tells apart the boxes of one call in different regions.
  uint64_t region = 0;
  /// Tells apart the boxes of one call in the turns of an unrolled loop, from 0.
  uint32_t turn = 0;
  friend auto operator<=>(const ItemKey&, const ItemKey&) = default;
};

using OpenBoxes = std::set<ItemKey>;

/// An item's position in the tree. Descendants follow their box.
using ItemId = uint32_t;
inline constexpr ItemId kRootItem = 0;

/// An op that reads a value twice has two.
struct Edge {
  Value value;
  ItemId source = 0;
  ItemId target = 0;
};

struct Item {
  ItemKey key;
  /// The scope whose name the item bears or, for one that bears none, the scope around it.
  ScopeId scope;
  /// The node of a Node, Control or Region, the producer of an Output, or the last one within an outline.
  const StageIndex::Entry* entry = nullptr;
  ItemId parent = kRootItem;
  /// One past its last descendant.
  ItemId end = 0;
  std::vector<ItemId> children;
  /// Of the ops within it.
  Tally tally;
  /// Ops that came from its layer too, and are drawn elsewhere.
  int64_t ops_elsewhere = 0;
  /// For a box that holds a run of alike blocks and nothing else, their number.
  uint32_t blocks = 0;
  /// Whether it is one of those.
  bool is_block = false;
  /// Whether it is a box whose ops all run in one kernel.
  bool is_fused = false;
  /// Whether it is an op that several blocks share, and so lies outside them all.
  bool is_shared = false;

  ItemKind kind() const { return key.kind; }
  bool is_box() const { return kind() != ItemKind::Node && kind() != ItemKind::Output; }
  bool is_outline() const { return kind() == ItemKind::Offload; }
  bool can_close() const { return is_box() && !is_outline() && kind() != ItemKind::Views; }
  /// Whether it only gathers what its parent's layer holds.
  bool is_grouping() const {
    return kind() == ItemKind::Kernel || kind() == ItemKind::Stack || kind() == ItemKind::List;
  }
  /// Whether each of its ops can be seen and clicked while it is closed.
  bool lists_ops() const { return kind() == ItemKind::Views || (is_fused && blocks == 0); }
};

/// By position in a stage.
using Regions = std::vector<std::optional<uint32_t>>;

/// Each op lies in the box of its home's call. A call that holds a single op has no box, and the op bears its
/// name instead. A copy lies between its producer and its readers, so that no box that it serves hides it.
/// An op that several blocks share lies beside them, so that it does not seem to belong to the first.
class BoxTree {
 public:
  BoxTree(std::shared_ptr<const ModelInfo> model, std::shared_ptr<const StageIndex> stage);

  const ModelInfo& model() const { return *model_; }
  const StageIndex& stage() const { return *stage_; }
  const std::vector<Item>& items() const { return items_; }
  const Item& operator[](ItemId id) const { return items_[id]; }
  std::optional<ItemId> find(const ItemKey& key) const;
  std::optional<ItemId> find(NodeId node) const;
  /// Absent for a constant.
  std::optional<ItemId> find(const StageIndex::Entry& entry) const;
  /// A copy of the item's flag, so that a walk over many items need not visit them.
  bool is_shared(ItemId id) const { return is_shared_[id]; }
  /// By source and value. Constants have none.
  const std::vector<Edge>& edges() const { return edges_; }
  /// Each shared op whose home has a box, and that box.
  const std::vector<std::pair<ItemId, ItemId>>& shared_ops() const { return shared_ops_; }
  const Repeats& repeats() const { return repeats_; }
  const ConstantNames& constant_names() const { return constant_names_; }
  /// The number of the offloaded region that a node is in, among those of its backend.
  std::optional<uint32_t> region_of(const StageIndex::Entry& entry) const {
    return regions_[stage_->position(entry)];
  }

  bool is_open(ItemId id, const OpenBoxes& open) const;
  /// Whether it is an op whose kernel has all its other ops in other boxes.
  bool is_fused_elsewhere(ItemId id) const;
  /// Whether `inner` is `outer` or lies within it.
  bool holds(ItemId outer, ItemId inner) const { return outer <= inner && inner < items_[outer].end; }
  /// The innermost block of a run that is the item or holds it.
  std::optional<ItemId> block_around(ItemId id) const;
  /// The ops and inputs within an item, in the order of the stage.
  std::vector<ItemId> nodes_within(ItemId id) const;
  /// The innermost box that holds both, or is one of them.
  ItemId common_box(ItemId left, ItemId right) const;
  /// The constants that an item reads.
  std::vector<const Node*> constants(ItemId id) const;

 private:
  void find_edges();
  void count_ops_elsewhere();

  std::shared_ptr<const ModelInfo> model_;
  std::shared_ptr<const StageIndex> stage_;
  Repeats repeats_;
  ConstantNames constant_names_;
  Regions regions_;
  std::vector<Item> items_;
  /// Nodes are found by their position in the stage, and the rest by key.
  std::vector<ItemId> by_entry_;
  std::vector<bool> is_shared_;
  std::map<ItemKey, ItemId> by_key_;
  std::vector<Edge> edges_;
  std::vector<std::pair<ItemId, ItemId>> shared_ops_;
};

/// oneDNN's regions are the compiler's. LibTorch's are its ops that feed one another, as far as no path
/// leaves them and comes back.
Regions offloaded_regions(const StageIndex& stage);
/// The items of a stage, in the order of ItemId.
std::vector<Item> nest_items(const ModelInfo& model, const StageIndex& stage, const Repeats& repeats,
                             const Regions& regions);
/// The name of an input or an output.
std::string terminal_name(const ModelInfo& model, const StageIndex& stage, const ItemKey& key);

}  // namespace spanlight::ui
