#include "app/arguments/client.h"

#include "app/arguments/subcommand.h"

namespace spanlight {

std::optional<ClientCommand> parse_client_command(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "";
  if (name == "--client-protocol") return ClientCommand{};
  if (name != "--client-open" && name != "--client-calls") return std::nullopt;
  using enum ClientCommand::Kind;
  ClientCommand command{.kind = name == "--client-open" ? Open : Calls};
  CLI::App app;
  TypedOptions typed;
  int threads = 0;
  if (command.kind == Calls) app.add_option("DESCRIPTOR", command.shared_memory)->required();
  app.add_option("FILE", command.path)->required();
  add_model_options(app, typed);
  add_threads(app, threads);
  try {
    app.parse(argc - 1, argv + 1);
  } catch (const CLI::ParseError& error) {
    fail(error.what());
  }
  Workspace& workspace = command.workspace = with_typed_options(typed);
  if (threads > 0) workspace.threads = threads;
  command.warning = library_warning(workspace) + machine_warning(typed, workspace);
  require_machine_for_paths(typed, workspace);
  // The package passes this copy on, and the warning holds for the user's own file.
  workspace.unconfirmed_libraries.clear();
  workspace.unconfirmed_machine = {};
  return command;
}

}  // namespace spanlight
