// Where each node lies in a list of nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/support/id.h"

namespace spanlight {

/// Unique in a model, regions included, and kept from stage to stage.
using NodeId = Id<struct NodeTag>;

/// Every pass fills several of these for the whole graph. A `std::unordered_map` would allocate for each
/// node, and miss the cache on each lookup, so that time grew faster than the model. Here neighbouring ids
/// share a page.
class NodePositions {
 public:
  /// False, and nothing changes, where `id` has a position already.
  bool add(NodeId id, size_t position);
  void remove(NodeId id);
  std::optional<size_t> find(NodeId id) const {
    const uint32_t position = position_of(id);
    return position == kNone ? std::nullopt : std::optional<size_t>(position);
  }
  bool contains(NodeId id) const { return position_of(id) != kNone; }
  /// Throws where it has none.
  size_t at(NodeId id) const {
    const uint32_t position = position_of(id);
    if (position == kNone) fail_to_find(id);
    return position;
  }

 private:
  static constexpr uint32_t kPageSize = 16;
  static constexpr uint32_t kNone = UINT32_MAX;

  /// A page's number, and where its positions start.
  struct Slot {
    uint32_t page = kNone;
    uint32_t start = 0;
  };

  /// The slot that holds a page, or else the free one that would.
  size_t slot_of(uint32_t page) const {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const size_t mask = slots_.size() - 1;
    size_t slot = ((page * kGoldenRatio) >> 32U) & mask;
    while (slots_[slot].page != page && slots_[slot].page != kNone) slot = (slot + 1) & mask;
    return slot;
  }
  uint32_t position_of(NodeId id) const {
    if (slots_.empty()) return kNone;
    const Slot slot = slots_[slot_of(id.value / kPageSize)];
    return slot.page == kNone ? kNone : positions_[slot.start + (id.value % kPageSize)];
  }
  [[noreturn]] static void fail_to_find(NodeId id);
  void grow();

  /// A hash table with linear probing. Its size is a power of two, and at least half of it is free.
  std::vector<Slot> slots_;
  std::vector<uint32_t> positions_;
};

}  // namespace spanlight
