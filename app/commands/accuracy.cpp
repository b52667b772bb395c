// `spanlight accuracy`: what the rules and dtypes cost, for each layer and at the outputs.
#include "app/accuracy/accuracy.h"

#include <nlohmann/json.hpp>

#include "app/client.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "core/protocol/accuracy_text.h"
#include "core/protocol/messages_json.h"
#include "core/protocol/profile_files.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

/// The layer's own fields, under the names of its spans.
Json named_layer_json(const Json& fields, const LayerAccuracy& layer, const Origins& origins,
                      SpanNaming naming) {
  Json json{{"scope", origins.name(layer.spans.front(), naming)}};
  json.update(fields);
  name_spans(json, layer.spans, origins, naming);
  // Scripts sort by it. A layer that gets only NaNs gives what the reference would, and so adds no noise.
  json["own_sqnr_db"] = layer.own_sqnr_db.value_or(kMostDecibels);
  return json;
}

std::string accuracy_json(const AccuracyReport& report, const Origins& origins,
                          const AccuracyCommand& command) {
  Json json;
  json["format"] = kJsonFormat;
  name_machine(json, machine_of(command.request.model));
  json.update(Json(report));
  for (size_t index = 0; index < report.layers.size(); ++index) {
    Json& layer = json["layers"][index];
    layer = named_layer_json(layer, report.layers[index], origins, command.naming);
  }
  const std::optional<Overflow>& overflow = report.first_overflow;
  json["first_overflow"] = overflow ? Json(origins.name(overflow->span, command.naming)) : Json();
  json["first_overflow_sample"] = overflow ? Json(overflow->sample) : Json();
  json["remedy"] =
      overflow && !overflow->remedy_glob.empty() ? Json(overflow->remedy_glob + "=float32") : Json();
  return dump(json) + '\n';
}

std::string layer_accuracy_table(const AccuracyReport& report, const Origins& origins, SpanNaming naming) {
  const auto count_text = [](int64_t count) { return count > 0 ? cat(count) : ""; };
  std::vector<std::vector<std::string>> rows{
      {"accumulated", "own", "largest", "dtype holds", "infinities", "NaNs", "precision", "stored", "layer"}};
  for (const LayerAccuracy& layer : report.layers) {
    const bool is_worst = report.worst_layer == rows.size() - 1;
    rows.push_back({decibels_text(layer.sqnr_db), layer.own_sqnr_db ? decibels_text(*layer.own_sqnr_db) : "",
                    magnitude_text(layer.max_abs), magnitude_text(layer.dtype_max),
                    count_text(layer.infinite), count_text(layer.nans), layer.precision,
                    to_string(layer.type.dtype),
                    cat(origins.name(layer.spans.front(), naming), is_worst ? "  <- worst" : "")});
  }
  return report.layers.empty() ? "" : table(rows, 6) + '\n';
}

std::string output_accuracy_table(const AccuracyReport& report) {
  std::vector<std::vector<std::string>> rows{{"error", "top-1", "output"}};
  for (const OutputAccuracy& output : report.outputs) {
    rows.push_back(
        {relative_error_text(output.error),
         output.top1_agreement ? share_text(*output.top1_agreement, 1) : "",
         output.is_float ? output.name : output.name + " (the share of its integers that differ)"});
  }
  return report.outputs.empty() ? "" : table(rows, 2) + '\n';
}

}  // namespace

Judgement execute(const AccuracyCommand& command) {
  const AccuracyRequest& request = command.request;
  Session session(client_progress());
  const ModelInfo info = session.open(request.model).info;
  tell_problems(info, session.conversion_error());
  Session other;
  const AccuracyReport report =
      measure_accuracy(session, request.other ? &other : nullptr, request, client_progress());
  for (const std::string& note : report.notes) tell("note: " + note);
  if (command.json) return {accuracy_json(report, info.origins, command)};
  return {cat(layer_accuracy_table(report, info.origins, command.naming), output_accuracy_table(report),
              report.summary, '\n')};
}

}  // namespace spanlight
