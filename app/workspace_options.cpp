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
    return {{.path = path}, typed.naming, {}};
  }
}

std::string library_warning(const Workspace& workspace) {
  if (workspace.unconfirmed_libraries.empty() || !workspace.options.op_libraries.empty()) return {};
  return cat(
      "warning: A workspace loads no library, since that runs its code. If you trust it, add --load-ops ",
      join(workspace.unconfirmed_libraries, " --load-ops "), '\n');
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
