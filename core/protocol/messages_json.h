// The JSON form of the options and requests that a command holds, for one that is sent to another machine.
#pragma once

#include "core/protocol/json.h"
#include "core/protocol/messages.h"

namespace spanlight {

void to_json(Json& json, const ModelOptions& options);
void from_json(const Json& json, ModelOptions& options);
void to_json(Json&, const StageRequest&);
void from_json(const Json&, StageRequest&);
void to_json(Json&, const OffloadsRequest&);
void from_json(const Json&, OffloadsRequest&);
void to_json(Json&, const RunRequest&);
void from_json(const Json&, RunRequest&);
void to_json(Json&, const VerifyRequest&);
void from_json(const Json&, VerifyRequest&);

}  // namespace spanlight
