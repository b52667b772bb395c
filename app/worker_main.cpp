// `spanlight-worker`: the compiler, for one command or for the window.
#include <unistd.h>

#include <cstdio>

#include "app/commands/commands.h"
#include "app/descriptor.h"
#include "core/options/table.h"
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

Judgement execute_writing_files(const auto& command, const ModelOptions& model) {
  const FileWatch watch(files_read(model));
  return {watch.explaining_failure([&] { return execute(command, watch); })};
}

struct Executes {
  Judgement operator()(const auto& command) const {
    if constexpr (requires { command.request.model; }) {
      return {FileWatch(files_read(command.request.model)).checked([&] { return execute(command); })};
    } else {
      return {execute(command)};
    }
  }
  Judgement operator()(const RunCommand& run) const { return execute_writing_files(run, run.request.model); }
  Judgement operator()(const EmitCommand& emit) const { return execute_writing_files(emit, emit.model); }
  Judgement operator()(const Finished& /*finished*/) const { return {}; }
  Judgement operator()(const WindowCommand& /*window*/) const {
    fail("The window is opened by `spanlight`.");
  }
  Judgement operator()(const RenderCommand& /*render*/) const { fail("Graphs are drawn by `spanlight`."); }
};

}  // namespace

int main(int argc, char** argv) try {
  std::string warning;
  const Command command = parse_command_line(argc, argv, &warning);
  std::fputs(warning.c_str(), stderr);
  if (const auto* finished = std::get_if<Finished>(&command)) return finished->status;
  std::fputs(openmp_threads_warning().c_str(), stderr);
  const int results = take_standard_output();
  const auto [text, passed] = std::visit(Executes{}, command);
  require(write_all(results, text), "The results could not be written to standard output.");
  return passed ? 0 : kExitRefused;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return kExitRefused;
}
