#include "app/arguments/record.h"

#include <filesystem>

#include "app/arguments/commands_json.h"
#include "app/arguments/subcommand.h"
#include "core/protocol/fields.h"

namespace spanlight {
namespace {

void add_spec_options(CLI::App& parser, std::vector<std::string>& arguments) {
  constexpr const char* kHelp = "For a SPEC, as `export` takes it";
  for (const auto& [name, form] : {std::pair("--weights", "F"),
                                   {"--dtype", "T"},
                                   {"--text", "T"},
                                   {"--image", "F"},
                                   {"--audio", "F"},
                                   {"--decode", "PAST"},
                                   {"--capacity", "N"}}) {
    const auto append = [&arguments, flag = name](const std::string& value) {
      arguments.push_back(cat(flag, '=', value));
    };
    parser.add_option_function<std::string>(name, append, kHelp)->type_name(form);
  }
  parser.add_flag_callback(
      "--static-cache", [&arguments] { arguments.emplace_back("--static-cache"); }, kHelp);
}

/// The helper that builds the model also makes its inputs.
void take_spec(RecordRequest& request) {
  ModelOptions& model = request.model;
  require(machine_of(model).is_local(), "A SPEC is built on this machine. To record on ",
          machine_of(model).name(), ", export it and name the file.");
  require(model.input_files.empty() && !model.seed,
          "A SPEC takes its inputs from --shape or from one --inputs F.npz, and has no --seed.");
  request.spec = std::exchange(model.path, {});
  for (const std::string& shape : model.shapes) request.arguments.push_back("--shape=" + shape);
  if (!model.inputs_path.empty()) request.arguments.push_back("--inputs=" + model.inputs_path);
}

}  // namespace

SPANLIGHT_JSON_FIELDS(RecordCommand, request, naming, json)

Subcommand add_record(CLI::App& app) {
  const auto command = std::make_shared<RecordCommand>();
  RecordRequest& request = command->request;
  CLI::App* parser = add_command(
      app, "record", "Time each layer in your PyTorch, for --baseline. MODEL may be a SPEC of `export`",
      {"model.pt2 -o eager.json", "hf:google-bert/bert-base-uncased --compile -o compiled.json",
       "net.py:build --device cuda --python .venv/bin/python -o gpu.json"});
  parser->add_option("-o,--output", request.output, "The file to write")->type_name("F.json")->required();
  parser->add_flag("--compile", request.compile, "Run it through torch.compile");
  parser->add_option("--python", request.python, "The Python whose PyTorch runs the model")
      ->type_name("PATH");
  parser->add_option("--seconds", request.seconds, "How long to measure, in place of a second")
      ->check(CLI::Range(0.01, 3600.0))
      ->option_text("S");
  add_threads(*parser, request.threads);
  add_spec_options(*parser, request.arguments);
  parser->add_flag("--json", command->json, "Print JSON");
  return {parser, [command](const TypedModel& model) -> Command {
            RecordCommand record = completed(*command, model.workspace);
            RecordRequest& asked = record.request;
            require_separate_outputs({{"--output", asked.output}}, model.files_in_use);
            std::error_code unreadable;
            if (is_spec(asked.model.path) && !std::filesystem::exists(asked.model.path, unreadable)) {
              take_spec(asked);
            } else if (!asked.arguments.empty()) {
              fail(split(asked.arguments.front(), '=').front(), " is for a SPEC, and ", asked.model.path,
                   " is a file.");
            }
            return record;
          }};
}

}  // namespace spanlight
