#include "app/diff/diff.h"

#include "core/support/error.h"

namespace spanlight {

DiffReport answer_request(const DiffRequest& /*request*/, Sessions& /*sessions*/,
                          const ProgressSink& /*progress*/) {
  fail("`diff` is not built yet.");
}

}  // namespace spanlight
