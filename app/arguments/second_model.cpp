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

ModelOptions reference_model(const TypedModel& model, const std::string& path) {
  TypedOptions typed = model.typed;
  typed.model = with_options_of(Affects::Lowering, typed.model, {});
  typed.workspace_path.clear();
  for (const Option& option : option_table()) {
    if (option.affects == Affects::Lowering) typed.keys.erase(option.key);
  }
  return second_model({typed, model.workspace, model.files_in_use}, path);
}

}  // namespace spanlight
