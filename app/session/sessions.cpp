#include "app/session/sessions.h"

#include <algorithm>

namespace spanlight {

Session& Sessions::of(const ModelOptions& options, bool closes_others) {
  const auto found = std::ranges::find_if(open_, [&](const Entry& entry) {
    return entry.path == options.path && entry.program == options.program;
  });
  if (found == open_.end()) {
    open_.push_front({options.path, options.program, Session(progress_, open_device, kMostNodesKept)});
  } else {
    open_.splice(open_.begin(), open_, found);
  }
  while (open_.size() > (closes_others ? 1 : kMostOpen)) open_.pop_back();
  return open_.front().session;
}

}  // namespace spanlight
