#include "app/arguments/accuracy.h"

#include "app/arguments/commands_json.h"
#include "app/arguments/subcommand.h"
#include "core/protocol/fields.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(AccuracyCommand, request, naming, json)

Subcommand add_accuracy(CLI::App& app) {
  const auto command = std::make_shared<AccuracyCommand>();
  CLI::App* parser =
      add_command(app, "accuracy", "What the rules and dtypes of a model cost in accuracy", {"model.pt2"});
  add_threads(*parser, command->request.threads);
  parser->add_flag("--json", command->json, "Print JSON");
  return {parser,
          [command](const TypedModel& model) -> Command { return completed(*command, model.workspace); }};
}

}  // namespace spanlight
