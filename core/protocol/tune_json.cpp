#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"
#include "core/protocol/tune.h"
#include "core/support/error.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(TuneRequest, model, max_error, seconds, threads, searches)
SPANLIGHT_JSON_FIELDS(TunedRule, option, value, reason)

// Workspaces keep a report, so its fields may be added to, and one that is absent has its default.

void to_json(Json& json, const TunePoint& point) {
  json = {{"rules", point.rules},
          {"median_ms", point.median_ms},
          {"finalist", point.is_finalist},
          {"error", point.error},
          {"samples", point.samples},
          {"top1_agreement", point.top1_agreement},
          {"held_out_error", point.held_out_error},
          {"held_out_agreement", point.held_out_agreement},
          {"on_frontier", point.is_on_frontier}};
}

void from_json(const Json& json, TunePoint& point) {
  const auto number_at = [&](const char* key) {
    return json.value(key, Json()).get<std::optional<double>>();
  };
  point = {.rules = json.at("rules").get<std::vector<TunedRule>>(),
           .median_ms = json.at("median_ms").get<double>(),
           .is_finalist = json.value("finalist", false),
           .error = json.at("error").get<double>(),
           .samples = json.value("samples", int64_t{0}),
           .top1_agreement = number_at("top1_agreement"),
           .held_out_error = number_at("held_out_error"),
           .held_out_agreement = number_at("held_out_agreement"),
           .is_on_frontier = json.value("on_frontier", false)};
}

void to_json(Json& json, const TuneReport& report) {
  json = {{"max_error", report.max_error}, {"points", report.points},
          {"best", report.best},           {"complete", report.is_complete},
          {"samples", report.samples},     {"held_out", report.held_out},
          {"trials", report.trials},       {"seconds", report.seconds},
          {"threads", report.threads},     {"disturbances", report.disturbances},
          {"notes", report.notes}};
}

void from_json(const Json& json, TuneReport& report) {
  report = {.max_error = json.at("max_error").get<double>(),
            .points = json.at("points").get<std::vector<TunePoint>>(),
            .best = json.value("best", Json()).get<std::optional<uint32_t>>(),
            .is_complete = json.value("complete", false),
            .samples = json.value("samples", int64_t{0}),
            .held_out = json.value("held_out", int64_t{0}),
            .trials = json.value("trials", int64_t{0}),
            .seconds = json.value("seconds", 0.0),
            .threads = json.value("threads", 0),
            .disturbances = json.value("disturbances", std::vector<std::string>()),
            .notes = json.value("notes", std::vector<std::string>())};
  require(report.best.value_or(0) < report.points.size(), R"(in "tuning", "best" is none of the "points")");
}

std::string encode(const TuneReport& report) { return dump(report); }

TuneReport decode_tune_report(const std::string& text) {
  try {
    return Json::parse(text).get<TuneReport>();
  } catch (const Json::exception& error) {
    fail("A message is malformed: ", error.what());
  }
}

}  // namespace spanlight
