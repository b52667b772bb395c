// `spanlight`: opens the window, and hands any command over to the worker.
#include <unistd.h>

#include <cstdio>

#include "app/command_line.h"
#include "app/install_paths.h"
#include "ui/run_window.h"

int main(int argc, char** argv) try {
  using namespace spanlight;
  const Command command = parse_command_line(argc, argv);
  if (const auto* finished = std::get_if<Finished>(&command)) return finished->status;
  const std::string worker = worker_path();
  if (const auto* window = std::get_if<WindowCommand>(&command)) {
    return run_window(argc, argv, {worker, window->model, window->naming});
  }
  execv(worker.c_str(), argv);
  std::perror(("error: Cannot start " + worker).c_str());
  return kExitRefused;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return spanlight::kExitRefused;
}
