// Views that are given by their strides, which the movement nodes that make them do not show.
#pragma once

#include <optional>
#include <string>

#include "importer/aten/op_call.h"

namespace spanlight::aten {

/// The elements of `memory`, which has one axis, that `view` covers. Movement nodes make it, so a write can
/// undo them. Throws where it reaches beyond the memory.
Term view_of_memory(const Term& memory, const Geometry& view);

/// What a call of `as_strided` or its like asks for. It starts at `offset` unless it says otherwise.
Geometry asked_geometry(const OpCall& call, int64_t offset);

/// The geometry of a view of the call's first operand, for the ops where Geometry::after cannot follow the
/// nodes. Absent for all others.
std::optional<Geometry> strided_view(const std::string& target, const OpCall& call, const Shape& shape);

}  // namespace spanlight::aten
