#include "app/arguments/diff.h"

#include "app/arguments/commands_json.h"
#include "app/arguments/subcommand.h"
#include "core/protocol/fields.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(DiffCommand, request, naming, json)

Subcommand add_diff(CLI::App& app) {
  const auto command = std::make_shared<DiffCommand>();
  CLI::App* parser = add_command(app, "diff", "What differs between two models", {"model.pt2"});
  add_threads(*parser, command->request.threads);
  parser->add_flag("--json", command->json, "Print JSON");
  return {parser,
          [command](const TypedModel& model) -> Command { return completed(*command, model.workspace); }};
}

}  // namespace spanlight
