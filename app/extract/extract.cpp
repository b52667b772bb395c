#include "app/extract/extract.h"

#include "core/support/error.h"

namespace spanlight {

ExtractReport answer_request(const ExtractRequest& /*request*/, Sessions& /*sessions*/,
                             const ProgressSink& /*progress*/) {
  fail("`extract` is not built yet.");
}

}  // namespace spanlight
