// What the commands share in reading their arguments.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "app/command_line.h"
#include "app/workspace_options.h"
#include "core/options/table.h"
#include "core/support/error.h"

namespace spanlight {

/// The model of a command, once the line is read.
struct TypedModel {
  const TypedOptions& typed;
  /// With the typed options on top.
  const Workspace& workspace;
  /// What no output may be.
  const std::vector<NamedFile>& files_in_use;
};

/// A command that takes a model. Its `parser` gets MODEL and the model's options from the caller.
struct Subcommand {
  CLI::App* parser = nullptr;
  /// Throws to refuse.
  std::function<Command(const TypedModel&)> finish;
};

Subcommand add_accuracy(CLI::App& app);
Subcommand add_tune(CLI::App& app);
Subcommand add_diff(CLI::App& app);
Subcommand add_extract(CLI::App& app);
Subcommand add_sweep(CLI::App& app);
Subcommand add_estimate(CLI::App& app);
Subcommand add_record(CLI::App& app);
Subcommand add_report(CLI::App& app);

/// Each example is what follows the command's name.
CLI::App* add_command(CLI::App& app, const char* name, const char* summary,
                      std::initializer_list<const char*> examples);
void add_model_option(CLI::App& app, const Option& option, TypedOptions& typed);
void add_model_options(CLI::App& app, TypedOptions& typed);
void add_threads(CLI::App& command, int& threads);

/// Turns a parser that throws into a check of usage.
template <typename Parser>
CLI::Validator parses_as(Parser parser) {
  const auto check = [parser](const std::string& text) {
    try {
      parser(text);
      return std::string();
    } catch (const Error& error) {
      return std::string(error.what());
    }
  };
  return {check, ""};
}

/// Gives a command the model and whatever else a workspace holds for it.
template <typename Kind>
Kind completed(Kind command, const Workspace& workspace) {
  const auto complete = [&](auto& request) {
    request.model = workspace.options;
    if constexpr (requires { request.threads; }) {
      if (request.threads == 0) request.threads = workspace.threads;
    }
  };
  if constexpr (requires { command.request; }) {
    complete(command.request);
  } else {
    complete(command);
  }
  command.naming = workspace.naming;
  return command;
}

}  // namespace spanlight
