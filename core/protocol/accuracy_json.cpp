#include "core/protocol/accuracy.h"
#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(AccuracyRequest, model, other, threads)
SPANLIGHT_JSON_FIELDS(AccuracyReport, summary)

}  // namespace spanlight
