#include "app/arguments/extract.h"

#include "app/arguments/commands_json.h"
#include "app/arguments/subcommand.h"
#include "core/protocol/fields.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(ExtractCommand, request, naming, json)

Subcommand add_extract(CLI::App& app) {
  const auto command = std::make_shared<ExtractCommand>();
  CLI::App* parser = add_command(app, "extract", "A layer as a folder that runs in PyTorch", {"model.pt2"});
  add_threads(*parser, command->request.threads);
  parser->add_flag("--json", command->json, "Print JSON");
  return {parser,
          [command](const TypedModel& model) -> Command { return completed(*command, model.workspace); }};
}

}  // namespace spanlight
