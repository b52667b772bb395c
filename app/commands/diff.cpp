// `spanlight diff`: lists the layers that differ between two models, and after a run their times.
#include "app/diff/diff.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/client.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "core/protocol/profile_files.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

std::string diff_path(const LayerSide& side, SpanNaming naming) {
  std::string path = side.path;
  if (naming.parser_friendly) std::ranges::replace(path, '.', '_');
  return path;
}

template <typename Held>
Json or_null(const std::optional<Held>& value) {
  return value ? Json(*value) : Json();
}

Json paths_json(const DiffLayer& layer, SpanNaming naming) {
  return {{"scope", diff_path(layer.side(), naming)},
          {"scope_a", layer.a ? Json(diff_path(*layer.a, naming)) : Json()},
          {"scope_b", layer.b ? Json(diff_path(*layer.b, naming)) : Json()}};
}

Json weight_change_json(const WeightChange& weight) {
  const auto side = [](const std::string& name, const TensorType& type) {
    return name.empty() ? Json()
                        : Json{{"name", name}, {"dtype", torch_name(type.dtype)}, {"shape", type.shape}};
  };
  return {{"a", side(weight.name_a, weight.type_a)},
          {"b", side(weight.name_b, weight.type_b)},
          {"error", or_null(weight.error)},
          {"max_abs", weight.error ? Json(weight.max_abs) : Json()},
          {"changed_elements", weight.error ? Json(weight.changed_elements) : Json()}};
}

Json changed_layer_json(const DiffLayer& layer, SpanNaming naming) {
  Json json = paths_json(layer, naming);
  json["change"] = to_string(layer.changes.front());
  for (const LayerChange change : layer.changes) json["changes"].push_back(to_string(change));
  json["detail"] = layer.detail;
  json["weights"] = Json::array();
  for (const WeightChange& weight : layer.weights) json["weights"].push_back(weight_change_json(weight));
  return json;
}

Json both_times_json(const Change& time) {
  return {{"a_ms", time.before},
          {"b_ms", time.after},
          {"estimate", time.is_estimate()},
          {"significant", time.is_significant()},
          {"verdict", time.verdict()}};
}

void add_run_json(Json& json, const DiffReport& report, SpanNaming naming) {
  const DiffRun& run = *report.run;
  json["first_divergence"] =
      run.first_parting ? Json(diff_path(report.layers[*run.first_parting].side(), naming)) : Json();
  json["error"] = or_null(run.error);
  json["time"] = both_times_json(run.time);
  json["steady"] = run.is_steady;
  json["times"] = Json::array();
  for (const DiffLayer& layer : report.layers) {
    if (!layer.time) continue;
    Json entry = paths_json(layer, naming);
    entry.update(both_times_json(*layer.time));
    entry["error"] = or_null(layer.error);
    json["times"].push_back(std::move(entry));
  }
}

std::string as_json(const DiffReport& report, const DiffCommand& command) {
  Json json;
  json["format"] = kJsonFormat;
  name_machine(json, machine_of(command.request.model));
  json["same"] = report.are_same;
  json["summary"] = report.summary;
  json["notes"] = report.notes;
  json["layers"] = json["renumbered"] = Json::array();
  for (const DiffLayer& layer : report.layers) {
    if (!layer.changes.empty()) json["layers"].push_back(changed_layer_json(layer, command.naming));
    if (layer.is_renumbered) json["renumbered"].push_back(paths_json(layer, command.naming));
  }
  if (report.run) add_run_json(json, report, command.naming);
  return dump(json) + '\n';
}

std::string layer_title(const DiffLayer& layer, SpanNaming naming) {
  return layer.side().path.empty() ? "(the model)" : diff_path(layer.side(), naming);
}

std::string changes_table(const DiffReport& report, SpanNaming naming) {
  std::vector<std::vector<std::string>> rows{{"change", "layer", "what"}};
  for (const DiffLayer& layer : report.layers) {
    if (!layer.changes.empty())
      rows.push_back({to_string(layer.changes.front()), layer_title(layer, naming), layer.detail});
  }
  return rows.size() == 1 || report.have_nothing_in_common ? "" : table(rows) + '\n';
}

/// The outermost layers that divide the time, and each layer that differs.
std::string times_table(const DiffReport& report, SpanNaming naming) {
  constexpr double kMostOfTheTime = 0.8;
  const std::vector<DiffLayer>& layers = report.layers;
  std::vector<std::vector<std::string>> rows{{"A", "B", "layer", "B is"}};
  const double whole = layers.front().time ? layers.front().time->before : 0;
  for (size_t index = 1; index < layers.size(); ++index) {
    const DiffLayer& layer = layers[index];
    const std::optional<Change>& around = layers[layer.parent].time;
    const bool divides = layer.parent == 0 || (around && around->before > kMostOfTheTime * whole);
    if (!layer.time || (!divides && layer.changes.empty())) continue;
    rows.push_back({layer.a ? time_text(layer.time->before, layer.time->is_before_estimate) : "",
                    layer.b ? time_text(layer.time->after, layer.time->is_after_estimate) : "",
                    layer_title(layer, naming), layer.time->verdict()});
  }
  return cat(rows.size() > 1 ? table(rows, 2) : "", report.run->time.sentence(),
             report.run->is_steady ? "" : " (the machine was busy)", "\n\n");
}

}  // namespace

Judgement execute(const DiffCommand& command) {
  Sessions sessions(client_progress());
  const DiffReport report = answer_request(command.request, sessions, client_progress());
  for (const std::string& note : report.notes) tell("note: " + note);
  // What differs without a run is worth printing all the same.
  const bool is_refused = command.request.run && !report.run;
  if (is_refused) tell("error: " + report.run_refusal);
  const bool passed = report.are_same && !is_refused;
  if (command.json) return {as_json(report, command), passed};
  return {cat(changes_table(report, command.naming), report.run ? times_table(report, command.naming) : "",
              report.summary, '\n'),
          passed};
}

}  // namespace spanlight
