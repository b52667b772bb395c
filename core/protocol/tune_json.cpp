#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"
#include "core/protocol/tune.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(TuneRequest, model, threads)
SPANLIGHT_JSON_FIELDS(TuneReport, summary)

}  // namespace spanlight
