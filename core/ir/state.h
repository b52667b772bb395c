// A model's state, which is the buffers that it writes.
//
//     constant -> state -> scatter -> store_state
//
// The constant is the saved value. `state` hides from every pass that it is one, since a run may go on from
// what the last one stored. Both ops name the buffer.
#pragma once

#include "core/ir/graph.h"

namespace spanlight {

inline constexpr std::string_view kStateOp = "state";
inline constexpr std::string_view kStoreStateOp = "store_state";

/// Whether the constant is the saved value of such a buffer, or is folded from one.
inline bool is_state(const Node& constant) { return constant.attributes.find("state") != nullptr; }
inline void mark_as_state(Node& constant) { constant.attributes.set("state", true); }

}  // namespace spanlight
