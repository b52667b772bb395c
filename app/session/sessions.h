// The models that are open in one worker.
#pragma once

#include <list>
#include <string>
#include <utility>

#include "app/session/session.h"

namespace spanlight {

class Sessions {
 public:
  /// Beyond so many, the one that was used longest ago is closed.
  static constexpr size_t kMostOpen = 4;
  /// See Session. The stages of so many nodes take about 100 MB.
  static constexpr size_t kMostNodesKept = 60'000;

  explicit Sessions(ProgressSink progress = {}) : progress_(std::move(progress)) {}

  /// The session of that file and program. It lasts at least until the next call.
  Session& of(const ModelOptions& options, bool closes_others = false);

 private:
  struct Entry {
    std::string path;
    std::string program;
    Session session;
  };

  ProgressSink progress_;
  /// The one that was used last comes first.
  std::list<Entry> open_;
};

}  // namespace spanlight
