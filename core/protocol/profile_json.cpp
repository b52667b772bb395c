// The JSON form of a run's timings.
#include "core/protocol/fields.h"

/// A field that is missing keeps its default, since workspaces hold reports of earlier versions.
#define SPANLIGHT_READ_IF_PRESENT(field) \
  if (nlohmann_json_j.contains(#field)) nlohmann_json_j[#field].get_to(nlohmann_json_t.field);
#define SPANLIGHT_OPTIONAL_FIELDS(Type, ...)                                                 \
  void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {                         \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))                 \
  }                                                                                          \
  void from_json(const Json& nlohmann_json_j, std::type_identity_t<Type>& nlohmann_json_t) { \
    nlohmann_json_j.at("median_ms").get_to(nlohmann_json_t.median_ms);                       \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(SPANLIGHT_READ_IF_PRESENT, __VA_ARGS__))        \
  }

namespace spanlight {

// There are many events, so each is a row without keys.
void to_json(Json& json, const TimelineEvent& event) {
  json = Json::array({event.is_copy, event.index, event.start_ms, event.length_ms, event.arena_bytes});
}

void from_json(const Json& json, TimelineEvent& event) {
  event = {json.at(0).get<bool>(), json.at(1).get<uint32_t>(), json.at(2).get<double>(),
           json.at(3).get<double>(), json.at(4).get<int64_t>()};
}

NLOHMANN_JSON_SERIALIZE_ENUM(Bound, {{Bound::Unknown, nullptr},
                                     {Bound::Compute, "compute"},
                                     {Bound::Memory, "memory"},
                                     {Bound::Latency, "latency"}})

void to_json(Json& json, const FusedPart& part) { json = Json::array({part.layer, part.median_ms}); }

void from_json(const Json& json, FusedPart& part) {
  part = {json.at(0).get<uint32_t>(), json.at(1).get<double>()};
}

void to_json(Json& json, const MemoryBytes& memory) {
  json = {{"weights_bytes", memory.weights},
          {"state_bytes", memory.state},
          {"io_bytes", memory.io},
          {"arena_bytes", memory.arena},
          {"total_bytes", memory.total()}};
}

void from_json(const Json& json, MemoryBytes& memory) {
  json.at("weights_bytes").get_to(memory.weights);
  json.at("state_bytes").get_to(memory.state);
  json.at("io_bytes").get_to(memory.io);
  json.at("arena_bytes").get_to(memory.arena);
}

SPANLIGHT_JSON_FIELDS(CacheRate, bytes, bytes_per_second)
SPANLIGHT_JSON_FIELDS(DevicePeaks, device, flops_per_second, bytes_per_second, method, flops_by_precision,
                      cache_rates, launch_ms)
SPANLIGHT_JSON_FIELDS(KernelWork, kind, product_flops, direct_flops, weight_elements, io_bytes, other_cost,
                      is_map)
SPANLIGHT_JSON_FIELDS(NamedScore, index, name, score, probability, row)
SPANLIGHT_JSON_FIELDS(Prediction, output, kind, top, text, has_made_up_inputs)
SPANLIGHT_JSON_FIELDS(Share, span, fraction)
SPANLIGHT_JSON_FIELDS(Timeline, length_ms, events, left_out)
SPANLIGHT_OPTIONAL_FIELDS(LayerTime, path, parent, median_ms, spread_ms, is_estimate)
SPANLIGHT_JSON_FIELDS(CopyProfile, node, from, to, spans, bytes, median_ms, p90_ms, source)
SPANLIGHT_OPTIONAL_FIELDS(KernelProfile, name, device, backend, nodes, spans, shares, flops, bytes, median_ms,
                          p90_ms, spread_ms, ops, operand_types, result_types, rounds, precision,
                          instructions, weight_bytes, tasks, work, floor_ms, bound)
SPANLIGHT_OPTIONAL_FIELDS(RunReport, compile_ms, prepare_ms, median_ms, runs_ms, threads, arena_bytes,
                          kernels, notes, copies, warm_up_ms, copies_ms, outside_ms, timeline, layers,
                          fused_kernels, disturbances, memory, file_digest, peaks, machine, predictions)

}  // namespace spanlight
