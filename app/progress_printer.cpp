#include "app/progress_printer.h"

#include <unistd.h>

#include <utility>

#include "app/client.h"
#include "app/descriptor.h"
#include "core/protocol/progress_text.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {

ProgressPrinter::ProgressPrinter() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressPrinter::show(const Progress& progress) {
  constexpr double kRedrawMs = 100;
  const bool is_new = std::exchange(activity_, progress.activity) != progress.activity;
  if (has_python_client()) {
    // Each line wakes the client, which takes a core from the runs that are being timed.
    constexpr double kClientMs = 250;
    if (!is_new && since_drawn_.milliseconds() < kClientMs) return;
    since_drawn_ = {};
    write_all(STDERR_FILENO, cat("progress: ", progress_text(progress), '\n'));
    return;
  }
  if (is_new) end_line();
  if (progress.kind == Progress::Kind::Work) return;
  const bool is_transfer = progress.kind == Progress::Kind::Transfer;
  // A launcher's words may be wider than the terminal, where a line cannot be drawn over.
  if (!is_terminal_ || !is_transfer) {
    const std::string size = cat(" (", quantity_text(static_cast<double>(progress.total), "B"), ')');
    if (is_new) write_all(STDERR_FILENO, cat(progress.activity, is_transfer ? size : "", '\n'));
    return;
  }
  if (!is_new && progress.done < progress.total && since_drawn_.milliseconds() < kRedrawMs) return;
  since_drawn_ = {};
  is_line_open_ = true;
  write_all(STDERR_FILENO, cat('\r', progress_text(progress), "\x1b[K"));
}

void ProgressPrinter::end_line() {
  if (std::exchange(is_line_open_, false)) write_all(STDERR_FILENO, "\n");
}

}  // namespace spanlight
