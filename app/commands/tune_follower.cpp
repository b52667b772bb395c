#include "app/commands/tune_follower.h"

#include <unistd.h>

#include <atomic>
#include <utility>

#include "app/client.h"
#include "app/commands/output.h"
#include "app/descriptor.h"
#include "core/protocol/progress_text.h"
#include "core/support/quantities.h"
#include "core/support/text.h"
#include "core/tune/tune_wording.h"

namespace spanlight {
namespace {

std::atomic<bool>& interrupt_flag() {
  static constinit std::atomic<bool> is_set = false;
  return is_set;
}

}  // namespace

TuneFollower::TuneFollower() : is_terminal_(isatty(STDERR_FILENO) != 0) {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupt_flag() = true; };
  // The second one ends the process, since a run that never ends would not heed the first.
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, &earlier_action_);
}

TuneFollower::~TuneFollower() {
  sigaction(SIGINT, &earlier_action_, nullptr);
  clear_line();
}

bool TuneFollower::is_interrupted() { return interrupt_flag(); }

void TuneFollower::take(const Progress& progress) {
  if (!progress.partial_answer.empty()) take_report(decode_tune_report(progress.partial_answer));
  if (is_interrupted()) throw Interrupted{};
  transfers_.show(progress.kind == Progress::Kind::Budget && !has_python_client() ? Progress{} : progress);
  if (progress.kind != Progress::Kind::Budget || !is_terminal_) return;
  is_line_open_ = true;
  write_all(STDERR_FILENO, cat('\r', progress_text(progress), "\x1b[K"));
}

void TuneFollower::take_report(TuneReport report) {
  if (report.best && (!so_far_ || so_far_->best != report.best)) {
    const TunePoint& best = report.points[*report.best];
    print(cat("after ", fixed(report.seconds, 1), " s: ", point_time_text(best), " with an error of ",
              tuned_error_text(best.error), ", by ",
              *report.best == 0 ? "the baseline" : plural(std::ssize(best.rules), "rule")));
  }
  so_far_ = std::move(report);
}

void TuneFollower::print(const std::string& line) {
  clear_line();
  transfers_.end_line();
  tell(line);
}

void TuneFollower::clear_line() {
  if (std::exchange(is_line_open_, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace spanlight
