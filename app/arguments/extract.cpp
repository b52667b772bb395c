#include "app/arguments/extract.h"

#include "app/arguments/commands_json.h"
#include "app/arguments/subcommand.h"
#include "core/options/worker_machine.h"
#include "core/protocol/extract_folder.h"
#include "core/protocol/fields.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(ExtractCommand, request, naming, json, typed_folder)

Subcommand add_extract(CLI::App& app) {
  const auto command = std::make_shared<ExtractCommand>();
  CLI::App* parser = add_command(
      app, "extract", "Write a layer, with its real inputs and outputs, as a folder that runs in PyTorch",
      {"model.pt2 layer1.0 -o block", "model.pt2 layer1.0.relu --call 2 -o relu"});
  parser->add_option("-o,--output", command->typed_folder, "The folder to write")
      ->type_name("DIR")
      ->required();
  parser
      ->add_option("--call", command->request.call, "Only that call of a layer that is called several times")
      ->check(CLI::PositiveNumber)
      ->option_text("N");
  add_threads(*parser, command->request.threads);
  parser->add_flag("--json", command->json, "Print JSON");
  // So that it comes after MODEL, which the caller adds.
  parser->preparse_callback([parser, command](size_t /*words*/) {
    parser
        ->add_option("SCOPE", command->request.scopes,
                     "Layers by path or glob, ops such as aten::conv2d_3, or . for the whole model")
        ->type_name("")
        ->required();
  });
  return {parser, [command](const TypedModel& model) -> Command {
            command->request.folder = command->typed_folder;
            if (!is_host_path(command->typed_folder))
              require_room_for_layer(command->typed_folder, model.files_in_use);
            return completed(*command, model.workspace);
          }};
}

}  // namespace spanlight
