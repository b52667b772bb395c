#include "app/accuracy/accuracy.h"

#include "core/support/error.h"

namespace spanlight {

AccuracyReport answer_request(const AccuracyRequest& /*request*/, Sessions& /*sessions*/,
                              const ProgressSink& /*progress*/) {
  fail("`accuracy` is not built yet.");
}

}  // namespace spanlight
