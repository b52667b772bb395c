// Reads the command line, which both executables share.
#pragma once

#include <string>
#include <variant>

#include "core/protocol/messages.h"

namespace spanlight {

inline constexpr int kExitRefused = 1;
inline constexpr int kExitUsage = 2;

struct WindowCommand {
  ModelOptions model;
  SpanNaming naming;
};

struct InspectCommand {
  StageRequest request;
  SpanNaming naming;
  bool json = false;
};

struct OffloadsCommand {
  OffloadsRequest request;
  SpanNaming naming;
  bool json = false;
};

struct RunCommand {
  RunRequest request;
  SpanNaming naming;
  std::string outputs_path;
  bool json = false;
};

struct EmitCommand {
  ModelOptions model;
  SpanNaming naming;
  std::string form;
  std::string folder;
  /// 75 for sm_75.
  int cuda_architecture = 75;
};

struct DevicesCommand {
  bool json = false;
};

/// The worker's part for the window.
struct ServeCommand {
  int descriptor = -1;
};

/// Help, the version or a usage error has been printed.
struct Finished {
  int status = 0;
};

using Command = std::variant<WindowCommand, InspectCommand, OffloadsCommand, RunCommand, EmitCommand,
                             DevicesCommand, ExportRequest, ServeCommand, Finished>;

Command parse_command_line(int argc, char** argv);

}  // namespace spanlight
