#include "app/workspace_options.h"

#include <algorithm>

#include "core/options/table.h"
#include "core/options/values.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

void append_to(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

/// Arrays bring their own shapes, and a shape or a seed would be at odds with saved arrays.
void override_inputs(ModelOptions& saved, const ModelOptions& typed) {
  const bool has_arrays = !typed.inputs_path.empty() || !typed.input_files.empty();
  if (has_arrays || typed.seed || !typed.shapes.empty()) {
    saved.inputs_path = typed.inputs_path;
    saved.input_files = typed.input_files;
  }
  const auto goes_by_order = [](const std::string& shape) { return parse_shape_option(shape).input.empty(); };
  if (has_arrays || std::ranges::any_of(typed.shapes, goes_by_order)) saved.shapes.clear();
  append_to(saved.shapes, typed.shapes);
  if (typed.seed) saved.seed = typed.seed;
}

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
  if (!typed.model.program.empty()) model.program = typed.model.program;
  if (typed.has_device) model.device = typed.model.device;
  if (typed.has_optimization) model.optimization = typed.model.optimization;
  model.treat_as_eval = model.treat_as_eval || typed.model.treat_as_eval;
  override_inputs(model, typed.model);
  append_to(model.placements, typed.model.placements);
  append_to(model.offloads, typed.model.offloads);
  append_to(model.disabled_passes, typed.model.disabled_passes);
  append_to(model.op_libraries, typed.model.op_libraries);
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
