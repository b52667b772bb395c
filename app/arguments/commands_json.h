// The JSON form of the commands in this folder, in which they travel to another machine.
#pragma once

#include "app/command_line.h"
#include "core/protocol/messages_json.h"

namespace spanlight {

void to_json(Json&, const AccuracyCommand&);
void from_json(const Json&, AccuracyCommand&);
void to_json(Json&, const DiffCommand&);
void from_json(const Json&, DiffCommand&);
void to_json(Json&, const ExtractCommand&);
void from_json(const Json&, ExtractCommand&);
void to_json(Json&, const RecordCommand&);
void from_json(const Json&, RecordCommand&);
void to_json(Json&, const ReportCommand&);
void from_json(const Json&, ReportCommand&);
void to_json(Json&, const ScalingCommand&);
void from_json(const Json&, ScalingCommand&);

}  // namespace spanlight
