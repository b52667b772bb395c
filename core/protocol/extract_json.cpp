#include "core/protocol/extract.h"
#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(ExtractRequest, model, scopes, call, spans, folder, threads)
SPANLIGHT_JSON_FIELDS(ExtractReport, title, ops, inputs, outputs, weight_bytes, flags, notes)

}  // namespace spanlight
