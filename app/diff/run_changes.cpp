#include "app/diff/run_changes.h"

#include "core/support/error.h"

namespace spanlight {

void compare_runs(const ComparedModel& /*a*/, const ComparedModel& /*b*/, const DiffRequest& /*request*/,
                  Sessions& /*sessions*/, const ProgressSink& /*progress*/, DiffReport& /*report*/) {
  fail("`diff --run` is not built yet.");
}

}  // namespace spanlight
