// Finds layers and nodes by scope, class, op, shape, dtype, device and more.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ui/logic/selection.h"

namespace spanlight::ui {

/// A node or, without an entry, a layer.
struct Match {
  ScopeId scope;
  const StageIndex::Entry* entry = nullptr;
};

/// All words of the query must hold, whatever their case. `FIELD:GLOB` matches the whole of one field, and a
/// bare word any part of any field. Gives the outermost layers that match, and then the nodes that match by
/// more than their layers. `stage` may be null. docs/graph.md lists the fields.
std::vector<Match> search(const Origins& origins, const StageIndex* stage, std::string_view query);

/// `stage` is the one that was searched.
Selection selection_of(const StageIndex* stage, std::span<const Match> matches);

/// The nodes outside a selection that it reads from, without constants, or that read from it. A focused node
/// stands for itself alone.
enum class Side : uint8_t { Producers, Consumers };
std::vector<const StageIndex::Entry*> neighbours(const StageIndex& stage, const Selection& selection,
                                                 const Coverage& coverage, Side side);

}  // namespace spanlight::ui
