// The JSON form of the options and requests that a command holds, for one that is sent to another machine.
#pragma once

#include "core/protocol/json.h"
#include "core/protocol/messages.h"

namespace spanlight {

void to_json(Json& json, const ModelOptions& options);
void from_json(const Json& json, ModelOptions& options);
void to_json(Json&, const SpanNaming&);
void from_json(const Json&, SpanNaming&);
void to_json(Json&, const StageRequest&);
void from_json(const Json&, StageRequest&);
void to_json(Json&, const OffloadsRequest&);
void from_json(const Json&, OffloadsRequest&);
void to_json(Json&, const RunRequest&);
void from_json(const Json&, RunRequest&);
void to_json(Json&, const VerifyRequest&);
void from_json(const Json&, VerifyRequest&);
void to_json(Json&, const AccuracyRequest&);
void from_json(const Json&, AccuracyRequest&);
void to_json(Json&, const AccuracyReport&);
void from_json(const Json&, AccuracyReport&);
void to_json(Json&, const TuneRequest&);
void from_json(const Json&, TuneRequest&);
void to_json(Json&, const TuneReport&);
void from_json(const Json&, TuneReport&);
void to_json(Json&, const DiffRequest&);
void from_json(const Json&, DiffRequest&);
void to_json(Json&, const DiffReport&);
void from_json(const Json&, DiffReport&);
void to_json(Json&, const ExtractRequest&);
void from_json(const Json&, ExtractRequest&);
void to_json(Json&, const ExtractReport&);
void from_json(const Json&, ExtractReport&);
void to_json(Json&, const DynamicAxis&);
void from_json(const Json&, DynamicAxis&);
void to_json(Json&, const ScalingRequest&);
void from_json(const Json&, ScalingRequest&);
void to_json(Json&, const ScalingReport&);
void from_json(const Json&, ScalingReport&);
void to_json(Json&, const RecordRequest&);
void from_json(const Json&, RecordRequest&);
void to_json(Json&, const TorchRecord&);
void from_json(const Json&, TorchRecord&);

}  // namespace spanlight
