// Lets a workspace stand in for the model and the options of a command.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "app/command_line.h"
#include "core/workspace/workspace.h"

namespace spanlight {

/// The options that were typed, and which they were, since one may have been given its default.
struct TypedOptions {
  ModelOptions model;
  SpanNaming naming;
  std::string workspace_path;
  /// In the table of options.
  std::set<std::string_view> keys;
  bool has_span_names = false;
};

/// The workspace that `--workspace` or MODEL names, or else an empty one, with the typed options on top: they
/// replace its settings and its inputs, and follow its rules. Throws where it cannot be read.
Workspace with_typed_options(const TypedOptions& typed);

/// What a command on `workspace` must not write to: the files that it reads, the workspace's own file, and
/// the libraries that this names.
std::vector<NamedFile> files_in_use(const TypedOptions& typed, const Workspace& workspace);

/// The window opens even where its workspace cannot be read, and says why itself.
WindowCommand window_command(const TypedOptions& typed);

/// A workspace's libraries would run code, so only a typed option loads them. Empty where none is left out.
std::string library_warning(const Workspace& workspace);

/// Likewise for its host and its launcher. Empty where each is typed, or the workspace has none.
std::string machine_warning(const TypedOptions& typed, const Workspace& workspace);
/// Throws where a file lies on a host that was not typed.
void require_machine_for_paths(const TypedOptions& typed, const Workspace& workspace);

/// With the workspace's stage, colours and open scopes, where none were typed.
RenderCommand as_the_window_was(RenderCommand render, const Workspace& workspace);

}  // namespace spanlight
