#include "app/arguments/diff.h"

#include "app/arguments/commands_json.h"
#include "app/arguments/second_model.h"
#include "core/protocol/fields.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(DiffCommand, request, naming, json)

Subcommand add_diff(CLI::App& app) {
  const auto command = std::make_shared<DiffCommand>();
  const auto other_path = std::make_shared<std::string>();
  CLI::App* parser =
      add_command(app, "diff", "List the layers that differ between two models; exit with 1 where any does",
                  {"before.pt2 after.pt2", "before.pt2 after.pt2 --run --json",
                   "float32.spanlight int8.spanlight --run", "model.pt2 tuned.safetensors"});
  CLI::Option* run = parser->add_flag("--run", command->request.run,
                                      "Also run both: where their values part, and the time of each layer");
  parser->add_option("--seconds", command->request.seconds, "How long to measure each, in place of a second")
      ->check(CLI::Range(0.01, 3600.0))
      ->option_text("S")
      ->needs(run);
  add_threads(*parser, command->request.threads);
  parser->add_flag("--json", command->json, "Print JSON");
  // Not before the line is read, since it follows MODEL, which the caller has yet to add.
  parser->preparse_callback([parser, other_path](size_t /*arguments*/) {
    parser->add_option("OTHER", *other_path, "What to compare it with; the options hold for both")
        ->type_name("")
        ->required();
  });
  const auto finish = [command, other_path](const TypedModel& model) -> Command {
    command->request.other = second_model(model, *other_path);
    return completed(*command, model.workspace);
  };
  return {parser, finish};
}

}  // namespace spanlight
