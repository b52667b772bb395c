// `spanlight-worker`: the compiler, for one command or for the window.
#include <unistd.h>

#include <cstdio>

#include "app/commands/commands.h"
#include "app/descriptor.h"
#include "core/support/error.h"

namespace {

using namespace spanlight;

/// Models and libraries print, so they get standard error and only results reach standard output.
int take_standard_output() {
  const int results = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return results;
}

struct Executes {
  std::string operator()(const auto& command) const { return execute(command); }
  std::string operator()(const Finished& /*finished*/) const { return {}; }
  std::string operator()(const WindowCommand& /*window*/) const {
    fail("The window is opened by `spanlight`.");
  }
};

}  // namespace

int main(int argc, char** argv) try {
  const Command command = parse_command_line(argc, argv);
  if (const auto* finished = std::get_if<Finished>(&command)) return finished->status;
  const int results = take_standard_output();
  const std::string text = std::visit(Executes{}, command);
  require(write_all(results, text), "The results could not be written to standard output.");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return kExitRefused;
}
