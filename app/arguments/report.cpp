#include "app/arguments/report.h"

#include "app/arguments/commands_json.h"
#include "app/arguments/second_model.h"
#include "core/protocol/fields.h"

namespace spanlight {
namespace {

std::pair<std::string, std::string> parse_note(const std::string& text) {
  const size_t equals = text.find('=');
  require(equals != std::string::npos, "'", text,
          "' names no layer. Write SCOPE=TEXT, or .=TEXT for the model.");
  const std::string scope = text.substr(0, equals);
  return {scope == "." ? "" : scope, text.substr(equals + 1)};
}

void add_report_studies(CLI::App& parser, ReportStudies& studies, std::string& other_path) {
  parser.add_flag("--profile", studies.profile, "Add each layer's time, and why the model is slow");
  parser.add_flag("--verify", studies.verify, "Add each kernel's comparison with LibTorch");
  parser.add_flag("--accuracy", studies.accuracy, "Add what the rules and dtypes cost, against float32");
  const auto add_other = [&](const char* flag, bool& is_wanted, const char* help) {
    const auto take = [&is_wanted, &other_path](const std::string& path) {
      is_wanted = true;
      other_path = path;
    };
    const auto check = [](const std::string& path) {
      require(!path.empty(), "Name a model or a workspace.");
    };
    return parser.add_option_function<std::string>(flag, take, help)
        ->check(parses_as(check))
        ->option_text("OTHER");
  };
  CLI::Option* reference =
      add_other("--reference", studies.accuracy, "Add the accuracy against this model or workspace");
  CLI::Option* diff =
      add_other("--diff", studies.diff, "Add what differs in this model or workspace")->excludes(reference);
  parser.add_flag("--run", studies.runs_diff, "Also run both models of the diff")->needs(diff);
  parser.add_option("--seconds", studies.seconds, "How long to measure a time, in place of a second")
      ->check(CLI::Range(0.01, 3600.0))
      ->option_text("S");
  add_threads(parser, studies.threads);
}

ReportCommand finished_report(ReportCommand command, const TypedModel& model, const std::string& other_path,
                              const std::string& record_path) {
  std::vector<NamedFile> in_use = model.files_in_use;
  command.torch_record = record_path.empty() ? model.workspace.torch_record : read_record(record_path);
  if (!record_path.empty()) in_use.push_back({"--baseline", record_path});
  if (!other_path.empty()) {
    command.request.other =
        command.request.diff ? second_model(model, other_path) : reference_model(model, other_path);
    in_use.push_back({"the other model", other_path});
    std::ranges::copy(files_read(*command.request.other), std::back_inserter(in_use));
  }
  require_separate_outputs({{"the printed results", "/dev/stdout"}, {"--output", command.output}}, in_use);
  command.typed_output = command.output;
  command.saved_notes = model.workspace.notes;
  command.open_scopes = model.workspace.open_scopes;
  command.selected_scopes = model.workspace.selection.scopes;
  if (command.stage.empty()) command.stage = model.workspace.stage;
  return completed(command, model.workspace);
}

}  // namespace

SPANLIGHT_JSON_FIELDS(ReportStudies, model, other, threads, seconds, profile, verify, accuracy, diff,
                      runs_diff)
SPANLIGHT_JSON_FIELDS(ReportCommand, request, naming, json, output, typed_output, title, stage, saved_notes,
                      typed_notes, torch_record, open_scopes, selected_scopes)

Subcommand add_report(CLI::App& app) {
  const auto command = std::make_shared<ReportCommand>();
  const auto other_path = std::make_shared<std::string>();
  const auto record_path = std::make_shared<std::string>();
  CLI::App* parser =
      add_command(app, "report", "Write one HTML page that shows the model with no server and no network",
                  {"model.pt2 --profile --verify -o model.html",
                   "study.spanlight --accuracy --note 'fc=Stays in float32' -o int8.html",
                   "before.pt2 --diff after.pt2 --run -o diff.html"});
  parser->add_option("-o,--output", command->output, "The page to write")->type_name("F.html")->required();
  add_report_studies(*parser, command->request, *other_path);
  parser->add_option("--baseline", *record_path, "Add PyTorch's time, from `spanlight record`")
      ->type_name("F.json");
  const auto take_notes = [command](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const auto [scope, note] = parse_note(text);
      command->typed_notes[scope] = note;
    }
  };
  parser
      ->add_option_function<std::vector<std::string>>("--note", take_notes,
                                                      "A note on a layer; . is the model")
      ->type_name("SCOPE=TEXT")
      ->allow_extra_args(false)
      ->check(parses_as(parse_note));
  parser->add_option("--title", command->title, "The page's heading, in place of the file's name")
      ->type_name("T");
  parser->add_option("--stage", command->stage, "source, imported, the name of a pass, or final")
      ->type_name("NAME");
  parser->add_flag("--json", command->json, "Print JSON");
  return {parser, [command, other_path, record_path](const TypedModel& model) -> Command {
            return finished_report(*command, model, *other_path, *record_path);
          }};
}

}  // namespace spanlight
