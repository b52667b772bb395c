// Tells a command's user of copies and waits, on standard error.
#pragma once

#include <string>

#include "core/protocol/messages.h"
#include "core/support/stopwatch.h"

namespace spanlight {

/// Each gets one line. On a terminal, its figures run along in it. The Python package is told of work too.
class ProgressPrinter {
 public:
  ProgressPrinter();
  ProgressPrinter(const ProgressPrinter&) = delete;
  ProgressPrinter& operator=(const ProgressPrinter&) = delete;
  ~ProgressPrinter() { end_line(); }

  void show(const Progress& progress);
  /// Call it before anything else is printed.
  void end_line();

 private:
  bool is_terminal_;
  bool is_line_open_ = false;
  std::string activity_;
  Stopwatch since_drawn_;
};

}  // namespace spanlight
