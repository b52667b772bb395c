#include "app/tune/tune.h"

#include "core/support/error.h"

namespace spanlight {

TuneReport answer_request(const TuneRequest& /*request*/, Sessions& /*sessions*/,
                          const ProgressSink& /*progress*/) {
  fail("`tune` is not built yet.");
}

}  // namespace spanlight
