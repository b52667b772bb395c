// Opens safetensors files, alone or as the shards of one model, as a tree of scopes.
#pragma once

#include <string>
#include <string_view>

#include "importer/formats/container/json.h"
#include "importer/source_graph.h"

namespace spanlight::formats {

bool is_safetensors(std::string_view bytes);
/// `path` is for messages.
SourceModel read_safetensors(const Bytes& file, const std::string& path);

/// The shards lie beside their index at `path`, whose `weight_map` names the one of each tensor.
SourceModel read_shards(const JsonValue& weight_map, const std::string& path);

}  // namespace spanlight::formats
