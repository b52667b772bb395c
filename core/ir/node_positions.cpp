#include "core/ir/node_positions.h"

#include <algorithm>
#include <utility>

#include "core/support/error.h"

namespace spanlight {

void NodePositions::grow() {
  const size_t size = std::max<size_t>(4, 2 * slots_.size());
  for (const Slot slot : std::exchange(slots_, std::vector<Slot>(size))) {
    if (slot.page != kNone) slots_[slot_of(slot.page)] = slot;
  }
}

bool NodePositions::add(NodeId id, size_t position) {
  if (2 * (positions_.size() / kPageSize) >= slots_.size()) grow();
  Slot& slot = slots_[slot_of(id.value / kPageSize)];
  if (slot.page == kNone) {
    slot = {id.value / kPageSize, static_cast<uint32_t>(positions_.size())};
    positions_.resize(positions_.size() + kPageSize, kNone);
  }
  uint32_t& known = positions_[slot.start + (id.value % kPageSize)];
  if (known != kNone) return false;
  known = static_cast<uint32_t>(position);
  return true;
}

void NodePositions::remove(NodeId id) {
  if (contains(id)) positions_[slots_[slot_of(id.value / kPageSize)].start + (id.value % kPageSize)] = kNone;
}

void NodePositions::fail_to_find(NodeId id) { fail("The graph has no node ", id); }

}  // namespace spanlight
