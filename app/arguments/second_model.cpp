#include "app/arguments/second_model.h"

namespace spanlight {

ModelOptions second_model(const TypedModel& first, const std::string& path) {
  TypedOptions typed = first.typed;
  typed.model.path = path;
  if (is_workspace(path)) typed.workspace_path.clear();
  Workspace workspace = with_typed_options(typed);
  workspace.options = on_machine(workspace.options, machine_of(first.workspace.options));
  require_machine_for_paths(typed, workspace);
  require_separate_outputs({{"the printed results", "/dev/stdout"}}, files_in_use(typed, workspace));
  return workspace.options;
}

}  // namespace spanlight
