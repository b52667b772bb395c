// `spanlight report`: measures what was asked for, and writes one page with all of it.
#include <nlohmann/json.hpp>

#include "app/accuracy/accuracy.h"
#include "app/backends/backends.h"
#include "app/backends/peaks.h"
#include "app/client.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/diff/diff.h"
#include "core/options/table.h"
#include "core/protocol/profile_files.h"
#include "core/support/atomic_file.h"
#include "core/support/quantities.h"
#include "ui/report/report_page.h"

namespace spanlight {
namespace {

LayerNotes notes_for_page(const ReportCommand& command, const Origins& origins) {
  LayerNotes notes = command.saved_notes;
  for (const auto& [scope, text] : command.typed_notes) {
    require(text.empty() || origins.find_scope(scope).has_value(), "--note: The model has no layer '", scope,
            "'.");
    notes[scope] = text;
  }
  std::erase_if(notes, [](const auto& note) { return note.second.empty(); });
  return notes;
}

ui::ReportSources model_for_page(const ReportCommand& command, Session& session) {
  const ModelOptions& options = command.request.model;
  const Opened opened = session.open(options);
  tell_problems(opened.info, "");
  ui::ReportSources sources{.title = command.title,
                            .options = options,
                            .naming = command.naming,
                            .hues = ui::PlacementHues(all_backends()),
                            .model = std::make_shared<const ModelInfo>(opened.info),
                            .notes = notes_for_page(command, opened.info.origins),
                            .open_scopes = command.open_scopes,
                            .selection = {.scopes = command.selected_scopes}};
  if (command.torch_record) sources.torch.emplace(opened.info, *command.torch_record).require_same_model();
  if (opened.stages.empty() && command.stage.empty()) return sources;
  const std::string stage = command.stage.empty() ? opened.stages.back().name : command.stage;
  sources.stage = std::make_shared<const ui::StageIndex>(stage, session.stage({options, stage}));
  return sources;
}

void add_studies(const ReportStudies& asked, Sessions& sessions, ui::ReportSources& sources) {
  if (asked.other) sources.other_files = files_read(*asked.other);
  if (asked.profile) {
    const RunRequest run{
        .model = asked.model, .threads = asked.threads, .profile = true, .seconds = asked.seconds};
    Peaks().add_floors(sources.profile.emplace(sessions.of(asked.model).run(run).report), client_progress());
    for (const DevicePeaks& used : sources.profile->peaks) {
      const DeviceKind kind(std::string_view(used.device).substr(0, used.device.find(':')));
      std::ranges::copy(survey_devices(kind), std::back_inserter(sources.devices));
    }
  }
  if (asked.verify) sources.verification = sessions.of(asked.model).verify({asked.model, asked.threads});
  if (asked.accuracy) {
    const AccuracyRequest accuracy{asked.model, asked.diff ? std::nullopt : asked.other, asked.threads};
    sources.accuracy =
        std::make_shared<const AccuracyReport>(answer_request(accuracy, sessions, client_progress()));
  }
  if (asked.diff) {
    const DiffRequest diff{.model = asked.model,
                           .other = *asked.other,
                           .threads = asked.threads,
                           .run = asked.runs_diff,
                           .seconds = asked.seconds,
                           .gives_models = true};
    sources.diff = std::make_shared<const DiffReport>(answer_request(diff, sessions, client_progress()));
    require(!asked.runs_diff || sources.diff->run.has_value(), sources.diff->run_refusal);
  }
}

}  // namespace

std::string execute(const ReportCommand& command, const FileWatch& watch) {
  // First, so that no measurement ends in a folder that is misspelt.
  AtomicFile file(command.output);
  Sessions sessions(client_progress());
  ui::ReportSources sources = model_for_page(command, sessions.of(command.request.model));
  add_studies(command.request, sessions, sources);
  const std::string page = ui::report_page(sources);
  watch.require_unchanged();
  file.write(page);
  file.commit();
  if (!command.json)
    return cat("Wrote ", command.typed_output, ": ", quantity_text(static_cast<double>(page.size()), "B"),
               ".\n");
  Json json{{"format", kJsonFormat}, {"output", command.typed_output}, {"bytes", page.size()}};
  name_machine(json, machine_of(command.request.model));
  return dump(json) + '\n';
}

}  // namespace spanlight
