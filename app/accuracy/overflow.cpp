#include "app/accuracy/overflow.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/ops/op.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

using Path = std::vector<std::string>;

/// The probe that measures the same numbers: itself, or for a conversion the one whose result it converts.
const Probe* measured_by(const std::vector<Probe>& probes, const Probe& probe) {
  if (probe.reference) return &probe;
  const bool only_converts =
      keeps_numbers(*probe.owner, probe.node()) && probe.is_in_source && probe.operands.size() == 1;
  return only_converts ? &probes[probe.operands.front()] : nullptr;
}

/// The layers of the ops that read a node, through any that only move its elements.
void add_readers(const Graph& graph, const Uses& uses, NodeId id, const Origins& origins,
                 std::set<std::string>& layers) {
  for (const NodeId next : uses.readers(id)) {
    const Node& reader = graph[next];
    const bool only_moves = reader.op->op_class == OpClass::Movement || keeps_numbers(graph, reader);
    if (!only_moves) layers.insert(origins.scope_path(reader.home()));
    if (only_moves) add_readers(graph, uses, next, origins, layers);
  }
}

/// The segments that all paths start with.
Path common_start(const std::vector<Path>& paths) {
  Path common = paths.front();
  for (const Path& path : paths) common.erase(std::ranges::mismatch(common, path).in1, common.end());
  return common;
}

/// The same layer of several blocks is named by its end, and any other layers by what holds them all.
std::string glob_of(const std::set<std::string>& layers) {
  if (layers.size() == 1) return layers.begin()->empty() ? "*" : *layers.begin();
  std::vector<Path> paths;
  for (const std::string& layer : layers) paths.push_back(split(layer, '.'));
  const std::string start = join(common_start(paths), ".");
  for (Path& path : paths) std::ranges::reverse(path);
  Path end = common_start(paths);
  std::ranges::reverse(end);
  const bool are_all_deeper =
      std::ranges::all_of(paths, [&](const Path& path) { return path.size() > end.size(); });
  if (!end.empty() && are_all_deeper) return "*." + join(end, ".");
  return start.empty() ? "*" : start;
}

}  // namespace

std::optional<size_t> first_overflow(const std::vector<Probe>& probes) {
  const auto has_infinity = [&](size_t index) { return probes[index].readings.infinite > 0; };
  const auto overflows = [&](const Probe& probe) {
    if (!probe.readings.overflow_sample) return false;
    return probe.is_compared() ? probe.readings.accumulated.lost > 0
                               : std::ranges::none_of(probe.operands, has_infinity);
  };
  const auto first = std::ranges::find_if(probes, overflows);
  return first == probes.end() ? std::nullopt : std::optional<size_t>(first - probes.begin());
}

std::optional<double> true_magnitude(const std::vector<Probe>& probes, const Probe& probe) {
  const Probe* measured = measured_by(probes, probe);
  const double magnitude = measured != nullptr ? measured->readings.accumulated.reference.max_abs() : 0;
  return magnitude > 0 ? std::optional(magnitude) : std::nullopt;
}

std::string remedy_glob(const std::vector<Probe>& probes, const Origins& origins) {
  std::set<std::string> layers;
  std::map<const Graph*, Uses> uses;
  for (const Probe& probe : probes) {
    const Probe* measured = measured_by(probes, probe);
    // Of a converted input, only its infinities tell.
    const bool exceeds = measured != nullptr ? measured->exceeds_float16()
                                             : probe.operands.empty() && probe.readings.infinite > 0;
    if (probe.type().dtype != DType::Float16 || !exceeds) continue;
    // A rule narrows a value only for those that read it, while the file's dtype is also its maker's.
    const Node& node = probe.node();
    if (node.precision != Precision::Float16) layers.insert(origins.scope_path(node.home()));
    add_readers(*probe.owner, uses.try_emplace(probe.owner, *probe.owner).first->second, node.id, origins,
                layers);
  }
  return layers.empty() ? "" : glob_of(layers);
}

}  // namespace spanlight
