#include "core/protocol/progress_text.h"

#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {

std::string progress_text(const Progress& progress) {
  if (progress.kind == Progress::Kind::Wait) {
    const int64_t seconds = progress.done % 60;
    return cat(progress.activity, " (", progress.done / 60, seconds < 10 ? ":0" : ":", seconds, ')');
  }
  if (progress.total <= 0) return progress.activity + "…";
  if (progress.kind == Progress::Kind::Budget)
    return cat(progress.activity, " (", progress.done, " of ", progress.total, " s)");
  const auto amount = [&](int64_t count) {
    return progress.kind == Progress::Kind::Transfer ? quantity_text(static_cast<double>(count), "B")
                                                     : cat(count);
  };
  return cat(progress.activity, ": ", amount(progress.done), " of ", amount(progress.total));
}

}  // namespace spanlight
