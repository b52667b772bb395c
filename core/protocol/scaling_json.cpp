#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"
#include "core/protocol/scaling.h"
#include "core/support/error.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(TiedAxis, input, axis, example, slope)
SPANLIGHT_JSON_FIELDS(DynamicAxis, name, members, least, most, meaning)
SPANLIGHT_JSON_FIELDS(Cost, time_ms, floor_ms, flops, bytes, memory, is_shared)
SPANLIGHT_JSON_FIELDS(LayerCost, scope, path, cost)
SPANLIGHT_JSON_FIELDS(RoleCost, name, scopes, spans, cost)
SPANLIGHT_JSON_FIELDS(TokenRate, tokens, context, time_ms, bandwidth_share, compute_share)
SPANLIGHT_JSON_FIELDS(ScalingPoint, size, total, is_steady, layers, roles, prefill, decoding)
SPANLIGHT_JSON_FIELDS(RefusedSize, size, reason)
SPANLIGHT_JSON_FIELDS(DeviceRoom, device, bytes)
SPANLIGHT_JSON_FIELDS(SplitPart, room, memory, scopes, layers)
SPANLIGHT_JSON_FIELDS(SplitPlan, device, rules, parts, copied_bytes)
SPANLIGHT_JSON_FIELDS(ScalingReport, axis, meaning, is_estimated, points, refused, peaks, split, notes)
SPANLIGHT_JSON_FIELDS(ScalingRequest, model, axis, sizes, repeat, seconds, threads, estimates,
                      flops_per_second, bytes_per_second, split)

std::string encode(const ScalingReport& report) { return dump(report); }

ScalingReport decode_scaling_report(const std::string& text) {
  try {
    return Json::parse(text).get<ScalingReport>();
  } catch (const Json::exception& error) {
    fail("A message is malformed: ", error.what());
  }
}

}  // namespace spanlight
