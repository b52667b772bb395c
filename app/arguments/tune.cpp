#include "app/arguments/tune.h"

#include "app/arguments/commands_json.h"
#include "app/arguments/subcommand.h"
#include "core/protocol/fields.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(TuneCommand, request, naming, json)

Subcommand add_tune(CLI::App& app) {
  const auto command = std::make_shared<TuneCommand>();
  CLI::App* parser = add_command(app, "tune", "The fastest rules within an error", {"model.pt2"});
  add_threads(*parser, command->request.threads);
  parser->add_flag("--json", command->json, "Print JSON");
  return {parser,
          [command](const TypedModel& model) -> Command { return completed(*command, model.workspace); }};
}

}  // namespace spanlight
