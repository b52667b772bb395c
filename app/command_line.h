// Reads the command line, which both executables share.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "app/arguments/accuracy.h"
#include "app/arguments/diff.h"
#include "app/arguments/extract.h"
#include "app/arguments/record.h"
#include "app/arguments/report.h"
#include "app/arguments/scaling.h"
#include "app/arguments/tune.h"
#include "core/analysis/time_groups.h"
#include "core/options/worker_machine.h"
#include "core/protocol/messages.h"
#include "core/protocol/render_options.h"
#include "core/support/file_identity.h"

namespace spanlight {

inline constexpr int kExitRefused = 1;
inline constexpr int kExitUsage = 2;

struct WindowCommand {
  ModelOptions model;
  SpanNaming naming;
  std::string workspace_path;
  /// A file of `spanlight record`.
  std::string record_path;
};

// The commands that can run on another machine have their fields listed in remote/host_messages.cpp too.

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
  std::string trace_path;
  std::string csv_path;
  /// Absent where none was asked for, which prints the slowest roles.
  std::optional<Grouping> grouping;
  /// The rules and threads of a baseline that runs in turn with the model.
  std::optional<RunRequest> against;
  bool tries_remedies = false;
  /// PyTorch's own time, to be printed beside ours.
  std::optional<TorchRecord> torch_record;
  int tokens_to_generate = 0;
};

struct VerifyCommand {
  VerifyRequest request;
  SpanNaming naming;
  bool json = false;
};

inline constexpr std::array<std::string_view, 5> kRenderColourings{"op", "device", "backend", "placement",
                                                                   "precision"};

using RenderCommand = RenderOptions;

/// What `emit` writes beside the kernels' files.
inline constexpr std::string_view kKernelIndex = "index.json";

struct EmitCommand {
  ModelOptions model;
  SpanNaming naming;
  std::string form;
  std::string folder;
  /// 75 for sm_75. Absent for the device's own.
  std::optional<int> cuda_architecture;
  int threads = 0;
  /// What no kernel's file may be. Their names are known only once the model is planned.
  std::vector<NamedFile> files_in_use;
};

struct DevicesCommand {
  bool json = false;
  WorkerMachine machine;
};

/// The worker's part for the window.
struct ServeCommand {
  int descriptor = -1;
  /// The worker passes the requests on to this, unless it is local.
  WorkerMachine machine;
  /// Whether this is the worker at the far end, whose requests come on standard input.
  bool is_hosted = false;
};

/// Help, the version or a usage error has been printed.
struct Finished {
  int status = 0;
};

using Command =
    std::variant<WindowCommand, InspectCommand, OffloadsCommand, RunCommand, VerifyCommand, AccuracyCommand,
                 TuneCommand, DiffCommand, ExtractCommand, ScalingCommand, RecordCommand, ReportCommand,
                 RenderCommand, EmitCommand, DevicesCommand, ExportRequest, ServeCommand, Finished>;

/// Standard output, and whether a comparison passed.
struct Judgement {
  std::string text;
  bool passed = true;
};

/// Throws where a command's workspace cannot be read, or an output is a file in use or another output. Both
/// executables parse the line, so a `warning` is left for the one that does the work to print.
Command parse_command_line(int argc, char** argv, std::string* warning = nullptr);

}  // namespace spanlight
