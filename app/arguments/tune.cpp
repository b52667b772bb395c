#include "app/arguments/tune.h"

#include "app/arguments/subcommand.h"

namespace spanlight {
namespace {

/// The library's own ranges let a NaN through.
CLI::Validator number_between(double least, double most, const char* advice) {
  return parses_as([=](const std::string& text) {
    double number = 0;
    require(CLI::detail::lexical_cast(text, number) && number >= least && number <= most, "'", text,
            "' is not ", advice);
  });
}

void check_tune_outputs(const TuneCommand& command, const std::vector<NamedFile>& files_in_use) {
  const std::vector<NamedFile> files{{"--output", command.workspace_path},
                                     {"--torchao", command.torchao_path}};
  for (const NamedFile& file : files) {
    require(!is_host_path(file.path) || machine_of(command.request.model).is_local(), file.role,
            " must be a file on this machine, and not ", file.path, '.');
  }
  require_separate_outputs({{"the printed results", "/dev/stdout"}, files[0], files[1]}, files_in_use);
}

}  // namespace

Subcommand add_tune(CLI::App& app) {
  const auto command = std::make_shared<TuneCommand>();
  TuneRequest& request = command->request;
  CLI::App* parser = add_command(
      app, "tune", "Search for the fastest rules within an error, and save them as a workspace",
      {"model.pt2 --max-error 0.02 --samples images.npz -o fast.spanlight",
       "bert.pt2 --max-error 0.01 --seconds 20 --search precision -o fast.spanlight --torchao config.py"});
  parser
      ->add_option("--max-error", request.max_error,
                   "The root mean square of the difference from float32, over that of the output")
      ->check(number_between(0, 1e6, "an error. Give a number from 0 up, such as 0.01 for 1%."))
      ->option_text("E REQUIRED")
      ->required();
  parser->add_option("--seconds", request.seconds, "How long to search, in place of a minute")
      ->check(number_between(0.01, 86400, "a number of seconds from 0.01 to 86400."))
      ->option_text("S");
  parser->add_option("-o,--output", command->workspace_path, "The workspace to write")
      ->type_name("F.spanlight")
      ->required();
  const std::vector<std::string> kinds(kTuneSearches.begin(), kTuneSearches.end());
  parser->add_option("--search", request.searches, "Change only these kinds of rule; by default all")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(kinds))
      ->option_text(join(kinds, ","));
  parser->add_option("--torchao", command->torchao_path, "Also write the rules that torchao can express")
      ->type_name("F.py");
  add_threads(*parser, request.threads);
  parser->add_flag("--json", command->json, "Print JSON");
  return {parser, [command](const TypedModel& model) -> Command {
            TuneCommand finished = completed(*command, model.workspace);
            finished.notes = model.workspace.notes;
            check_tune_outputs(finished, model.files_in_use);
            return finished;
          }};
}

}  // namespace spanlight
