// A stage as nested boxes, with each edge cut into the pieces that lie in one box.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/ir/model.h"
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
  Kernel,   ///< An outline around what one box holds of a fused kernel.
};

/// Names an item in a way that holds from stage to stage.
struct ItemKey {
  ItemKind kind = ItemKind::Node;
  /// Of the node, output, call or scope.
  uint32_t id = 0;
  /// A container's call, or a region's position.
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

/// The part of a value's edges that lies in one box, between that box's children.
struct Flow {
  Value value;
  /// Absent where the value enters from outside.
  std::optional<ItemId> source;
  /// An op that reads the value twice is listed twice.
  std::vector<ItemId> targets;
  bool leaves = false;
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
  std::vector<Flow> flows;
  Tally tally;

  ItemKind kind() const { return key.kind; }
  bool is_box() const { return kind() != ItemKind::Node && kind() != ItemKind::Output; }
  bool is_outline() const { return kind() == ItemKind::Offload || kind() == ItemKind::Kernel; }
  bool can_close() const { return is_box() && !is_outline(); }
};

/// By position in a stage.
using Regions = std::vector<std::optional<uint32_t>>;

/// Each op lies in the box of its home's call. A call that holds a single op has no box, and the op bears its
/// name instead. A copy lies between its producer and its readers, so that no box that it serves hides it.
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
  const Repeats& repeats() const { return repeats_; }
  /// The number of the offloaded region that a node is in, among those of its backend.
  std::optional<uint32_t> region_of(const StageIndex::Entry& entry) const {
    return regions_[stage_->position(entry)];
  }

  bool is_open(ItemId id, const OpenBoxes& open) const;
  /// The innermost box that holds both, or is one of them.
  ItemId common_box(ItemId left, ItemId right) const;
  /// The constants that an item reads.
  std::vector<const Node*> constants(ItemId id) const;

 private:
  void add_edge(Value value, ItemId target);
  /// The flow, and whether it is new.
  std::pair<Flow&, bool> flow_in(ItemId box, Value value);

  std::shared_ptr<const ModelInfo> model_;
  std::shared_ptr<const StageIndex> stage_;
  Repeats repeats_;
  Regions regions_;
  std::vector<Item> items_;
  /// Nodes are found by their position in the stage, and the rest by key.
  std::vector<ItemId> by_entry_;
  std::map<ItemKey, ItemId> by_key_;
  /// By box and node. Needed only while the edges are added.
  std::unordered_multimap<uint64_t, size_t> flow_positions_;
};

/// oneDNN's regions are the compiler's. LibTorch's are its ops that feed one another, as far as no path
/// leaves them and comes back.
Regions offloaded_regions(const StageIndex& stage);
/// The items of a stage, in the order of ItemId and without their flows.
std::vector<Item> nest_items(const Origins& origins, const StageIndex& stage, const Regions& regions);

}  // namespace spanlight::ui
