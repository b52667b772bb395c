// What the commands have in common, for code that treats them all alike: a machine, a model and outputs.
#pragma once

#include <string>
#include <vector>

#include "app/command_line.h"

namespace spanlight {

/// Null for a command without a model.
ModelOptions* model_of(Command& command);

/// Where the command is to be carried out. The window, `render` and `export` are this machine's own.
WorkerMachine machine_of(Command& command);

struct CommandOutput {
  const char* flag = nullptr;
  /// Of a file or a folder, within the command.
  std::string* path = nullptr;
};

/// Only those that were asked for.
std::vector<CommandOutput> outputs_of(Command& command);

}  // namespace spanlight
