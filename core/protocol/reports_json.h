// The JSON form of the reports that are fetched on demand.
#pragma once

#include "core/protocol/json.h"
#include "core/protocol/reports.h"

namespace spanlight {

void to_json(Json&, const Value&);
void from_json(const Json&, Value&);
void to_json(Json&, const PassReport&);
void from_json(const Json&, PassReport&);
void to_json(Json&, const CodeForm&);
void from_json(const Json&, CodeForm&);
void to_json(Json&, const KernelCode&);
void from_json(const Json&, KernelCode&);
void to_json(Json&, const VerifyReport&);
void from_json(const Json&, VerifyReport&);
void to_json(Json&, const SliceWindow&);
void from_json(const Json&, SliceWindow&);
void to_json(Json&, const TensorReport&);
void from_json(const Json&, TensorReport&);

}  // namespace spanlight
