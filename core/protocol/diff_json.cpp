#include "core/protocol/diff.h"
#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(DiffRequest, model, other, threads)
SPANLIGHT_JSON_FIELDS(DiffReport, summary)

}  // namespace spanlight
