// `spanlight-worker`: the compiler, for one command, the window or the Python package.
#include <unistd.h>

#include <cstdio>

#include "app/client.h"
#include "app/commands/client.h"
#include "app/commands/commands.h"
#include "app/descriptor.h"
#include "core/runtime/default_threads.h"
#include "core/support/error.h"

namespace {

using namespace spanlight;

/// Models and libraries print, so they get standard error and only results reach standard output.
int take_standard_output() {
  const int results = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return results;
}

}  // namespace

int main(int argc, char** argv) try {
  if (has_python_client()) exit_on_hang_up(STDIN_FILENO);
  if (const std::optional<ClientCommand> asked = parse_client_command(argc, argv)) {
    answer_client(*asked, take_standard_output());
    return 0;
  }
  std::string warning;
  const Command command = parse_command_line(argc, argv, &warning);
  std::fputs(warning.c_str(), stderr);
  if (const auto* finished = std::get_if<Finished>(&command)) return finished->status;
  std::fputs(openmp_threads_warning().c_str(), stderr);
  const int results = take_standard_output();
  const auto [text, passed] = execute_on_its_machine(command);
  require(write_all(results, text), "The results could not be written to standard output.");
  return passed ? 0 : kExitRefused;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return kExitRefused;
}
