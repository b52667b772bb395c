// `spanlight tune`: searches for the fastest rules within an error, and writes them as a workspace.
#include "app/tune/tune.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/commands/tune_follower.h"
#include "app/remote/remote_worker.h"
#include "core/protocol/fields.h"
#include "core/support/atomic_file.h"
#include "core/support/quantities.h"
#include "core/tune/torchao_config.h"
#include "core/tune/tune_wording.h"
#include "core/tune/tuned_rules.h"
#include "core/workspace/workspace.h"

namespace spanlight {
namespace {

/// What the command has, however the search ended.
struct Tuned {
  ModelInfo info;
  std::optional<TuneReport> report;
  /// Why it ended early, unless by Ctrl+C.
  std::string failure;
};

/// A minute's search must not end in a folder that is misspelt. A pipe's reader would take the test for the
/// end.
void require_writable(const std::string& path) {
  std::error_code ignored;
  if (!path.empty() && !std::filesystem::is_fifo(path, ignored)) const AtomicFile discarded(path);
}

TuneReport tune_here(const TuneRequest& request, TuneFollower& follower, ModelInfo& info) {
  Session session;
  info = session.open(request.model).info;
  tell_problems(info, session.conversion_error());
  return tune(request, session, [&](const Progress& progress) { follower.take(progress); });
}

template <typename Asked>
Asked::Answer ask_host(RemoteWorker& worker, const Asked& request, uint64_t number, TuneFollower& follower) {
  worker.write_line(encode(Request{number, request}));
  while (true) {
    Reply reply = decode_reply(worker.with_local_paths(worker.read_line(), /*is_json=*/true));
    if (auto* answer = std::get_if<typename Asked::Answer>(&reply.body)) return std::move(*answer);
    if (const auto* failure = std::get_if<Failure>(&reply.body)) fail(failure->message);
    follower.take(std::get<Progress>(reply.body));
  }
}

TuneReport tune_on_host(TuneRequest request, TuneFollower& follower, ModelInfo& info) {
  RemoteWorker worker(machine_of(request.model),
                      {[&](const Progress& progress) { follower.take(progress); },
                       [&](const std::string& line) { follower.print(line); }, true});
  request.model = worker.send_files(request.model);
  info = ask_host(worker, OpenRequest{request.model}, 1, follower).info;
  const auto error = std::ranges::find(info.problems, Severity::Error, &Problem::severity);
  tell_problems(info, error == info.problems.end() ? "" : error->message);
  TuneReport report = ask_host(worker, request, 2, follower);
  worker.close();
  return report;
}

Tuned search_until_stopped(const TuneRequest& request) {
  TuneFollower follower;
  Tuned tuned;
  try {
    tuned.report = machine_of(request.model).is_local() ? tune_here(request, follower, tuned.info)
                                                        : tune_on_host(request, follower, tuned.info);
    return tuned;
  } catch (const TuneFollower::Interrupted&) {
    tuned.report = follower.so_far();
  } catch (const Error& error) {
    tuned.report = follower.so_far();
    // Ctrl+C reaches `ssh` too, and so ends the connection.
    if (!TuneFollower::is_interrupted()) tuned.failure = error.what();
  }
  if (!tuned.report || !tuned.report->best) {
    fail(tuned.failure.empty()
             ? "The search was stopped before it had rules within the error, so nothing is written."
             : tuned.failure);
  }
  return tuned;
}

/// From the fastest.
std::vector<const TunePoint*> frontier_of(const TuneReport& report) {
  std::vector<const TunePoint*> frontier;
  for (const TunePoint& point : report.points) {
    if (point.is_on_frontier) frontier.push_back(&point);
  }
  std::ranges::sort(frontier, {}, &TunePoint::median_ms);
  return frontier;
}

Json tune_point_json(const TunePoint& point) {
  Json json{{"median_ms", point.median_ms},
            {"error", point.error},
            {"rules", Json::array()},
            {"reasons", Json::array()},
            {"finalist", point.is_finalist},
            {"samples", point.samples},
            {"top1_agreement", point.top1_agreement},
            {"held_out_error", point.held_out_error},
            {"held_out_agreement", point.held_out_agreement}};
  for (const TunedRule& rule : point.rules) {
    json["rules"].push_back(flag_text(rule));
    json["reasons"].push_back(rule.reason);
  }
  return json;
}

std::string tuning_json(const TuneReport& report, const TuneCommand& command,
                        const std::optional<TorchaoConfig>& torchao) {
  Json json{{"format", kJsonFormat},
            {"summary", tuning_summary(report)},
            {"max_error", report.max_error},
            {"baseline", tune_point_json(report.points.front())},
            {"best", tune_point_json(report.points[*report.best])},
            {"frontier", Json::array()},
            {"beats_baseline", *report.best != 0},
            {"complete", report.is_complete},
            {"samples", report.samples},
            {"held_out", report.held_out},
            {"trials", report.trials},
            {"seconds", report.seconds},
            {"threads", report.threads},
            {"steady", report.disturbances.empty()},
            {"disturbances", report.disturbances},
            {"notes", report.notes}};
  for (const TunePoint* point : frontier_of(report)) json["frontier"].push_back(tune_point_json(*point));
  if (torchao) json["torchao"] = {{"layers", torchao->layers}, {"left_out", torchao->left_out}};
  const WorkerMachine machine = machine_of(command.request.model);
  if (!machine.host.empty()) json["host"] = machine.host;
  if (!machine.launcher.empty()) json["launcher"] = machine.launcher;
  return dump(json) + '\n';
}

std::string frontier_table(const TuneReport& report) {
  constexpr size_t kMostRulesShown = 2;
  std::vector<std::vector<std::string>> rows{{"time", "error", "", "rules"}};
  for (const TunePoint* point : frontier_of(report)) {
    const auto shown = std::min(point->rules.size(), kMostRulesShown);
    const size_t others = point->rules.size() - shown;
    const bool is_baseline = point == &report.points.front();
    rows.push_back(
        {point_time_text(*point), tuned_error_text(point->error),
         point == &report.points[*report.best] ? "best"
         : is_baseline                         ? "baseline"
                                               : "",
         cat(shown == 0 ? "none"
                        : flags_text({point->rules.begin(), point->rules.begin() + std::ptrdiff_t(shown)}),
             others > 0 ? cat(" and ", others, " more") : "")});
  }
  return table(rows, 2);
}

std::string tuning_text(const TuneReport& report, const TuneCommand& command,
                        const std::optional<TorchaoConfig>& torchao) {
  const TunePoint& best = report.points[*report.best];
  std::string text = cat(frontier_table(report), '\n', tuning_summary(report), '\n');
  for (const TunedRule& rule : best.rules) text += cat("  ", flag_text(rule), "\n      ", rule.reason, '\n');
  return cat(text, "Measured: ", point_accuracy_text(report, best), ".\n", plural(report.trials, "trial"),
             " in ", fixed(report.seconds, 1), " s on ", plural(report.threads, "thread"), ". Wrote ",
             command.workspace_path, ".\n", torchao ? torchao->summary() + '\n' : "");
}

}  // namespace

std::string execute(const TuneCommand& command, const FileWatch& watch) {
  require_host_for_paths(command.request.model);
  require_writable(command.workspace_path);
  require_writable(command.torchao_path);
  const Tuned tuned = search_until_stopped(command.request);
  const TuneReport& report = *tuned.report;
  const ModelOptions options = with_rules(command.request.model, report.points[*report.best].rules);
  watch.require_unchanged();
  write_workspace({.options = options,
                   .threads = command.request.threads,
                   .naming = command.naming,
                   .tuning = report,
                   .notes = command.notes},
                  command.workspace_path);
  require(tuned.failure.empty(), tuned.failure, " The best rules so far are in ", command.workspace_path,
          '.');
  std::optional<TorchaoConfig> torchao;
  if (!command.torchao_path.empty())
    write_file(command.torchao_path, torchao.emplace(torchao_config(tuned.info.origins, options)).text);
  for (const std::string& note : tuning_notes(report)) tell("note: " + note);
  return command.json ? tuning_json(report, command, torchao) : tuning_text(report, command, torchao);
}

}  // namespace spanlight
