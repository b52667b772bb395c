#include "app/tune/tune.h"

#include "core/support/error.h"

namespace spanlight {

TuneReport tune(const TuneRequest& /*request*/, Session& /*session*/, const TuneProgress& /*progress*/) {
  fail("`tune` is not built yet.");
}

}  // namespace spanlight
