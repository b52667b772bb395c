// `spanlight`: opens the window or draws a graph, and hands any other command over to the worker.
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "app/client.h"
#include "app/command_line.h"
#include "app/install_paths.h"
#include "app/progress_printer.h"
#include "ui/graph/render_graph.h"
#include "ui/window/run_window.h"

int main(int argc, char** argv) try {
  using namespace spanlight;
  // A write past the limit on file sizes then fails like one to a full disk, here and in the worker.
  std::signal(SIGXFSZ, SIG_IGN);
  std::string warning;
  const Command command = parse_command_line(argc, argv, &warning);
  if (const auto* finished = std::get_if<Finished>(&command)) return finished->status;
  const std::string worker = worker_path();
  if (const auto* window = std::get_if<WindowCommand>(&command)) {
    if (has_python_client()) exit_on_hang_up(STDIN_FILENO);
    return run_window(argc, argv,
                      {ui::local_worker(worker), window->model, window->naming, window->workspace_path,
                       window->record_path});
  }
  if (const auto* render = std::get_if<RenderCommand>(&command)) {
    std::fputs(warning.c_str(), stderr);
    ProgressPrinter printer;
    const std::vector<std::string> notes = render_graph(
        ui::local_worker(worker), *render, [&printer](const Progress& progress) { printer.show(progress); });
    for (const std::string& note : notes) std::fprintf(stderr, "note: %s\n", note.c_str());
    return 0;
  }
  execv(worker.c_str(), argv);
  std::perror(("error: Cannot start " + worker).c_str());
  return kExitRefused;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return spanlight::kExitRefused;
}
