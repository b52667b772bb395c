#include "app/tune/tune.h"

#include <cmath>

#include "app/tune/program_bench.h"
#include "app/tune/search.h"
#include "core/runtime/default_threads.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

std::vector<std::string> notes_on_inputs(const Session& session) {
  if (!session.samples().empty()) return {};
  const std::vector<std::string>& made_up = session.inputs().made_up;
  return {cat("Only the run's own inputs are measured",
              made_up.empty() ? "" : cat(", and the values of ", join(made_up, ", "), " are made up"),
              ". Other inputs may have a larger error; --samples gives several.")};
}

}  // namespace

TuneReport tune(const TuneRequest& request, Session& session, const TuneProgress& progress) {
  const Stopwatch clock;
  Progress last{.total = std::llround(std::ceil(request.seconds)), .kind = Progress::Kind::Budget};
  const auto whole_seconds = [&] {
    return std::min(static_cast<int64_t>(clock.milliseconds() / 1000), last.total);
  };
  const auto send = [&](std::string partial_answer) {
    last.done = whole_seconds();
    Progress next = last;
    next.partial_answer = std::move(partial_answer);
    progress(next);
  };
  const auto announce = [&](const std::string& activity) {
    last.activity = activity;
    send({});
  };
  // A window that is drawn more often would take time from the runs.
  Stopwatch silence;
  const auto between_runs = [&] {
    constexpr double kLongestSilenceMs = 500;
    if (silence.milliseconds() < kLongestSilenceMs) return;
    silence = {};
    send({});
  };
  const auto with_threads = [&](TuneReport report) {
    report.threads = request.threads > 0 ? request.threads : default_threads();
    return report;
  };

  session.final_graph(request.model);
  announce("Compiling the reference");
  std::vector<std::string> notes = notes_on_inputs(session);
  tuning::ProgramBench bench(session, request, clock, between_runs, notes);
  const tuning::Listener listener{announce,
                                  [&](const TuneReport& so_far) { send(encode(with_threads(so_far))); }};
  return with_threads(tuning::search(bench, request, listener, std::move(notes)));
}

}  // namespace spanlight
