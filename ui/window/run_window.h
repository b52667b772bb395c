// The window's entry point, free of Qt.
#pragma once

#include <string>

#include "core/ir/origins.h"
#include "core/options/options.h"
#include "ui/worker/transport_factory.h"

namespace spanlight {

struct WindowOptions {
  ui::TransportFactory make_transport;
  /// The model or workspace to open; with an empty path the window shows its start page.
  ModelOptions model;
  SpanNaming naming;
  /// The workspace that `model` came from, if any. It gives the rest: boxes, selection and pinned runs.
  std::string workspace_path;
  /// A file of `spanlight record`, to set beside the first model that opens.
  std::string record_path;
};

/// Shows the window until it is closed, and returns the exit status.
int run_window(int argc, char** argv, const WindowOptions& options);

}  // namespace spanlight
