#include "app/workspace_options.h"

#include <algorithm>

#include "core/options/table.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

std::string workspace_path_of(const TypedOptions& typed) {
  const bool is_positional =
      typed.workspace_path.empty() && !typed.model.path.empty() && is_workspace(typed.model.path);
  return is_positional ? typed.model.path : typed.workspace_path;
}

/// The workspace's host and launcher, without what is typed. Its launcher is not meant for another host.
WorkerMachine left_out_machine(const TypedOptions& typed, const Workspace& workspace) {
  WorkerMachine machine = workspace.unconfirmed_machine;
  if (typed.keys.contains("host") && typed.model.host != machine.host) return {};
  if (typed.keys.contains("host")) machine.host.clear();
  if (typed.keys.contains("launcher")) machine.launcher.clear();
  return machine;
}

}  // namespace

Workspace with_typed_options(const TypedOptions& typed) {
  const std::string path = workspace_path_of(typed);
  if (path.empty()) return {.options = typed.model, .naming = typed.naming};
  Workspace workspace = read_workspace(path);
  ModelOptions& model = workspace.options;
  if (!typed.model.path.empty() && typed.model.path != path) model.path = typed.model.path;
  model = merged(model, typed.model, typed.keys);
  if (typed.has_span_names) workspace.naming.by_op = typed.naming.by_op;
  workspace.naming.parser_friendly = workspace.naming.parser_friendly || typed.naming.parser_friendly;
  return workspace;
}

std::vector<NamedFile> files_in_use(const TypedOptions& typed, const Workspace& workspace) {
  std::vector<NamedFile> files = files_named(workspace);
  files.push_back({"the workspace", workspace_path_of(typed)});
  return files;
}

WindowCommand window_command(const TypedOptions& typed) {
  const std::string path = workspace_path_of(typed);
  try {
    const Workspace workspace = with_typed_options(typed);
    return {workspace.options, workspace.naming, path};
  } catch (const Error&) {
    return {on_machine({.path = path}, machine_of(typed.model)), typed.naming, {}};
  }
}

std::string library_warning(const Workspace& workspace) {
  if (workspace.unconfirmed_libraries.empty() || !workspace.options.op_libraries.empty()) return {};
  return cat(
      "warning: A workspace loads no library, since that runs its code. If you trust it, add --load-ops ",
      join(workspace.unconfirmed_libraries, " --load-ops "), '\n');
}

std::string machine_warning(const TypedOptions& typed, const Workspace& workspace) {
  const WorkerMachine left_out = left_out_machine(typed, workspace);
  if (left_out.is_local()) return {};
  return cat("warning: This runs on ", machine_of(workspace.options).name(),
             ", since a workspace starts no host or launcher by itself. If you trust it, add ",
             left_out.flags(), '\n');
}

void require_machine_for_paths(const TypedOptions& typed, const Workspace& workspace) {
  try {
    require_host_for_paths(workspace.options);
  } catch (const Error& error) {
    const WorkerMachine left_out = left_out_machine(typed, workspace);
    fail(error.what(),
         left_out.is_local() ? " Add --host." : " If you trust the workspace, add " + left_out.flags());
  }
}

RenderCommand as_the_window_was(RenderCommand render, const Workspace& workspace) {
  if (render.stage.empty()) render.stage = workspace.stage;
  // Times and errors are gone with the window that measured them.
  const bool can_be_drawn =
      std::ranges::find(kRenderColourings, workspace.colour_by) != kRenderColourings.end();
  if (render.colour_by.empty() && can_be_drawn) render.colour_by = workspace.colour_by;
  render.open_scopes = workspace.open_scopes;
  return render;
}

}  // namespace spanlight
