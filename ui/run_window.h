// The window's entry point, free of Qt.
#pragma once

#include <string>

#include "core/ir/origins.h"
#include "core/protocol/messages.h"

namespace spanlight {

struct WindowOptions {
  /// The `spanlight-worker` executable.
  std::string worker_path;
  /// The model to open; with an empty path the window shows its start page.
  ModelOptions model;
  SpanNaming naming;
};

/// Shows the window until it is closed, and returns the exit status.
int run_window(int argc, char** argv, const WindowOptions& options);

}  // namespace spanlight
