// Follows a search for the command line: it shows the progress, keeps the best so far, and heeds Ctrl+C.
#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "app/progress_printer.h"

namespace spanlight {

/// While it lives, the first Ctrl+C only asks the search to stop. A process has one at a time.
class TuneFollower {
 public:
  /// No `std::exception`, so that nothing on its way takes it for a failure.
  struct Interrupted {};

  TuneFollower();
  TuneFollower(const TuneFollower&) = delete;
  TuneFollower& operator=(const TuneFollower&) = delete;
  ~TuneFollower();

  /// Throws Interrupted after Ctrl+C.
  void take(const Progress& progress);
  /// One line on standard error, clear of the progress.
  void print(const std::string& line);

  static bool is_interrupted();
  const std::optional<TuneReport>& so_far() const { return so_far_; }

 private:
  void take_report(TuneReport report);
  void clear_line();

  bool is_terminal_;
  bool is_line_open_ = false;
  struct sigaction earlier_action_{};
  ProgressPrinter transfers_;
  std::optional<TuneReport> so_far_;
};

}  // namespace spanlight
