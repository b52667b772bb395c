#include "core/protocol/extract.h"
#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(ExtractRequest, model, threads)
SPANLIGHT_JSON_FIELDS(ExtractReport, summary)

}  // namespace spanlight
