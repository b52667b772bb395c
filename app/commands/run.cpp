// `spanlight run`: compiles and times a model, and writes its outputs.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "app/backends/peaks.h"
#include "app/client.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/commands/run_baseline.h"
#include "app/commands/run_generation.h"
#include "app/commands/run_text.h"
#include "app/session/session.h"
#include "app/tensors/tensor_values.h"
#include "core/passes/scope_rules.h"
#include "core/protocol/prediction_text.h"
#include "core/protocol/profile_files.h"
#include "core/support/atomic_file.h"
#include "importer/formats/npz.h"

namespace spanlight {
namespace {

void write_outputs(const std::string& path, const std::vector<Tensor>& outputs, const FileWatch& watch) {
  std::vector<NamedTensor> arrays;
  std::vector<std::string> notes;
  for (const Tensor& output : outputs) {
    const std::string name = cat("arr_", arrays.size());
    arrays.push_back({name, for_numpy(output, name, notes)});
  }
  for (const std::string& note : notes) tell("note: " + note);
  write_npz(path, arrays, [&] { watch.require_unchanged(); });
}

/// All that the command has measured.
struct Outcome {
  Measurement measurement;
  std::optional<RunReport> baseline;
  std::vector<Trial> trials;
  std::optional<Generation> generation;
  std::optional<TorchTimes> torch;
};

bool prints_profile(const RunCommand& command) {
  return command.request.profile || command.grouping || command.tries_remedies;
}

AlternateRequest alternation(const RunRequest& request, const RunRequest& baseline) {
  return {.model = request.model,
          .baseline = baseline.model,
          .repeat = request.repeat,
          .threads = request.threads,
          .baseline_threads = baseline.threads > 0 ? baseline.threads : request.threads,
          .profile = request.profile,
          .seconds = request.seconds};
}

/// Those that the command's own rules share have been told already.
void tell_unmatched_rules(const ModelInfo& info, const ModelOptions& baseline) {
  for (const Problem& problem : unmatched_rules(info.origins, baseline)) {
    if (std::ranges::count(info.problems, problem.message, &Problem::message) == 0)
      tell("warning: --against: " + problem.message);
  }
}

Outcome measure_request(Session& session, const RunRequest& request,
                        const std::optional<RunRequest>& against) {
  if (!against) return {session.run(request)};
  AlternatedMeasurement both = session.alternate(alternation(request, *against));
  return {std::move(both.measurement), std::move(both.baseline)};
}

std::vector<Trial> try_remedies(Session& session, const RunRequest& own,
                                const std::vector<Finding>& findings) {
  std::vector<Trial> trials;
  for (const Finding& finding : findings) {
    for (const RuleEdit& edit : finding.edits) {
      if (std::ranges::count(trials, edit.flags, &Trial::flags) > 0) continue;
      RunRequest request = own;
      request.model = edit.options;
      request.profile = false;
      const auto [before, after] = session.alternate(alternation(request, own));
      Change change = whole_run_change(before, after.report);
      change.name = "Measured";
      trials.push_back({edit.flags, change, before.is_steady() && after.report.is_steady()});
    }
  }
  return trials;
}

Json change_json(const Change& change, bool is_steady) {
  return {{"baseline_ms", change.before},
          {"median_ms", change.after},
          {"significant", change.is_significant()},
          {"verdict", change.verdict()},
          {"steady", is_steady}};
}

/// `median_ms` includes the layers within, and `own_ms` leaves them out.
Json profiled_layers_json(const Origins& origins, const RunReport& report, SpanNaming naming) {
  std::map<std::string_view, std::string_view> classes;
  for (const Scope& scope : origins.scopes()) classes.emplace(scope.path, scope.class_name);
  const std::vector<LayerTime> layers = layer_times(origins, report);
  std::vector<double> within(layers.size());
  for (size_t index = 1; index < layers.size(); ++index)
    within[layers[index].parent] += layers[index].median_ms;
  Json json = Json::array();
  for (const LayerTime& layer : layers) {
    constexpr double kRounding = 1e-9;
    const double own_ms = layer.median_ms - within[json.size()];
    std::string scope = layer.path;
    if (naming.parser_friendly) std::ranges::replace(scope, '.', '_');
    json.push_back({{"scope", scope},
                    {"class", classes[layer.path]},
                    {"median_ms", layer.median_ms},
                    {"own_ms", own_ms > kRounding ? own_ms : 0.0},
                    {"spread_ms", layer.spread_ms},
                    {"estimated", layer.is_estimate}});
  }
  return json;
}

std::string as_json(const Outcome& outcome, const ModelInfo& info, const RunCommand& command) {
  const RunReport& report = outcome.measurement.report;
  Json json = run_json(info.origins, report, command.naming, command.request.model);
  json["outputs"] = info.outputs;
  for (Json& finding : json["findings"]) {
    for (Json& remedy : finding["remedies"]) {
      const auto trial = std::ranges::find(outcome.trials, remedy["flags"].get<std::string>(), &Trial::flags);
      if (trial != outcome.trials.end()) remedy["tried"] = change_json(trial->change, trial->is_steady);
    }
  }
  if (const std::optional<RunReport>& baseline = outcome.baseline) {
    json["against"] =
        change_json(whole_run_change(*baseline, report), baseline->is_steady() && report.is_steady());
    json["against"]["baseline_runs_ms"] = baseline->runs_ms;
  }
  if (outcome.generation)
    json["generated"] = generation_json(*outcome.generation, command.request.model.path);
  if (prints_profile(command)) json["layers"] = profiled_layers_json(info.origins, report, command.naming);
  if (outcome.torch) json["baseline"] = baseline_json(*outcome.torch, report, info.origins);
  if (!prints_profile(command)) {
    for (const char* key :
         {"kernels", "copies", "timeline", "copies_ms", "outside_ms", "peaks", "groups", "findings"})
      json.erase(key);
  }
  return dump(json) + '\n';
}

std::string as_text(const Outcome& outcome, const ModelInfo& info, const RunCommand& command) {
  constexpr size_t kRolesUnasked = 8;
  const auto& [report, outputs] = outcome.measurement;
  std::string text = prints_profile(command) ? kernel_table(report, info.origins, command.naming) : "";
  text += copy_table(report, info.origins, command.naming);
  if (prints_profile(command)) {
    const Grouping grouping = command.grouping.value_or(Grouping::Role);
    text += group_table(time_groups(info.origins, report, grouping), grouping,
                        command.grouping ? SIZE_MAX : kRolesUnasked);
    text += findings_text(find_causes(info.origins, report, command.request.model), report, outcome.trials);
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    text += cat(index < info.outputs.size() ? info.outputs[index].name : cat("output ", index), ": ",
                outputs[index].type.plain(), '\n');
  }
  for (const Prediction& prediction : report.predictions)
    text += cat(prediction_heading(prediction), ": ", prediction_text(prediction), '\n');
  if (outcome.generation) text += generation_text(*outcome.generation, command.request.model.path);
  text += summary_text(report);
  if (outcome.torch) text += baseline_text(*outcome.torch, report, info.origins);
  if (!outcome.baseline) return text;
  Change change = whole_run_change(*outcome.baseline, report);
  change.name = "against the baseline";
  return cat(text, change.sentence(), outcome.baseline->is_steady() ? "" : " (the baseline was unsteady)",
             '\n');
}

}  // namespace

std::string execute(const RunCommand& command, const FileWatch& watch) {
  Session session(client_progress());
  // A copy, since the session opens the model again for other rules.
  const ModelInfo info = session.open(command.request.model).info;
  tell_problems(info, session.conversion_error());
  if (command.against) tell_unmatched_rules(info, command.against->model);
  std::optional<TorchTimes> torch;
  if (command.torch_record) torch.emplace(info, *command.torch_record).require_same_model();
  RunRequest request = command.request;
  request.profile =
      prints_profile(command) || torch || !command.trace_path.empty() || !command.csv_path.empty();
  Outcome outcome = measure_request(session, request, command.against);
  RunReport& report = outcome.measurement.report;
  if (prints_profile(command) || !command.csv_path.empty()) Peaks().add_floors(report, client_progress());
  if (torch) {
    for (const std::string& difference : torch->differences(report))
      tell(cat("warning: --baseline: ", difference, '.'));
    for (const std::string& note : torch->record.notes) tell("note: --baseline: " + note);
    outcome.torch = std::move(torch);
  }
  if (command.tries_remedies)
    outcome.trials = try_remedies(session, request, find_causes(info.origins, report, request.model));
  if (command.tokens_to_generate > 0) {
    Program& step = session.program(request.model, request.threads);
    outcome.generation = generate(step, session.inputs().values, command.tokens_to_generate);
  }
  watch.require_unchanged();
  // First, since an output may be a weight or an input, whose file is then read once more.
  if (!command.outputs_path.empty()) write_outputs(command.outputs_path, outcome.measurement.outputs, watch);
  if (!command.trace_path.empty())
    write_file(command.trace_path, profile_trace(info.origins, report, command.naming));
  if (!command.csv_path.empty())
    write_file(command.csv_path, profile_csv(info.origins, report, command.naming));
  return command.json ? as_json(outcome, info, command) : as_text(outcome, info, command);
}

}  // namespace spanlight
