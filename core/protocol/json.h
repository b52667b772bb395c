// The JSON form of core's types, which the protocol and the command line share.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/ir/graph.h"
#include "core/ir/model.h"
#include "core/runtime/profile.h"

namespace spanlight {

using Json = nlohmann::ordered_json;

/// Text that is not UTF-8, as a model may hold, is replaced and never refused.
std::string dump(const Json& json, int indent = -1);

void to_json(Json& json, const TensorType& type);
void from_json(const Json& json, TensorType& type);
void to_json(Json& json, const Attributes& attributes);
void to_json(Json& json, const Port& port);
void from_json(const Json& json, Port& port);
void to_json(Json&, const ModelInfo&);
void from_json(const Json&, ModelInfo&);
/// In the form of flat_json.h, which only the window reads.
void to_json(Json& json, const Graph& graph);
void from_json(const Json& json, Graph& graph);
void to_json(Json&, const MemoryBytes&);
void from_json(const Json&, MemoryBytes&);
void to_json(Json&, const DevicePeaks&);
void from_json(const Json&, DevicePeaks&);
void to_json(Json&, const RunReport&);
void from_json(const Json&, RunReport&);

/// The fields of a node that need no table: all but its types, spans and regions.
Json node_json(const Node& node);

}  // namespace spanlight
