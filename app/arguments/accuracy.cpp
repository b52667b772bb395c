#include "app/arguments/accuracy.h"

#include "app/arguments/commands_json.h"
#include "app/arguments/second_model.h"
#include "core/protocol/fields.h"

namespace spanlight {

SPANLIGHT_JSON_FIELDS(AccuracyCommand, request, naming, json)

Subcommand add_accuracy(CLI::App& app) {
  const auto command = std::make_shared<AccuracyCommand>();
  const auto reference_path = std::make_shared<std::optional<std::string>>();
  CLI::App* parser = add_command(app, "accuracy", "Measure what the rules and dtypes cost, layer by layer",
                                 {"model.pt2 --precision int8 --samples samples.npz", "half.pt2 --json",
                                  "quantized.pt2 --reference original.pt2"});
  parser
      ->add_option("--reference", *reference_path,
                   "A model or workspace to measure against, in place of the same model in float32")
      ->option_text("OTHER");
  add_threads(*parser, command->request.threads);
  parser->add_flag("--json", command->json, "Print JSON");
  const auto finish = [command, reference_path](const TypedModel& model) -> Command {
    if (*reference_path) command->request.other = reference_model(model, **reference_path);
    return completed(*command, model.workspace);
  };
  return {parser, finish};
}

}  // namespace spanlight
