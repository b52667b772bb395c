// What the commands have in common, for code that treats them all alike: a machine, a model and outputs.
#pragma once

#include <string>
#include <vector>

#include "app/command_line.h"
#include "core/options/table.h"

namespace spanlight {

/// A request's model, and then the `other` that it compares that with, if it has either.
template <typename Kind>
auto models_in(Kind& request) {
  std::vector<std::conditional_t<std::is_const_v<Kind>, const ModelOptions*, ModelOptions*>> models;
  if constexpr (requires { request.model; }) models.push_back(&request.model);
  if constexpr (requires { request.other.has_value(); }) {
    if (request.other) models.push_back(&*request.other);
  } else if constexpr (requires { request.other; }) {
    models.push_back(&request.other);
  }
  return models;
}

/// Likewise for a command.
std::vector<ModelOptions*> models_of(Command& command);

/// The `files_read` of each of those.
template <typename Pointer>
std::vector<NamedFile> files_read(const std::vector<Pointer>& models) {
  std::vector<NamedFile> files;
  for (const ModelOptions* model : models) {
    for (NamedFile& file : files_read(*model)) files.push_back(std::move(file));
  }
  return files;
}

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
