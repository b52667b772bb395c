#include "app/command_parts.h"

namespace spanlight {

std::vector<ModelOptions*> models_of(Command& command) {
  if (auto* emit = std::get_if<EmitCommand>(&command)) return {&emit->model};
  const auto in_request = [](auto& held) -> std::vector<ModelOptions*> {
    if constexpr (requires { held.request; }) return models_in(held.request);
    return {};
  };
  return std::visit(in_request, command);
}

WorkerMachine machine_of(Command& command) {
  if (const auto* devices = std::get_if<DevicesCommand>(&command)) return devices->machine;
  const std::vector<ModelOptions*> models = models_of(command);
  return models.empty() ? WorkerMachine{} : machine_of(*models.front());
}

std::vector<CommandOutput> outputs_of(Command& command) {
  std::vector<CommandOutput> outputs;
  if (auto* run = std::get_if<RunCommand>(&command))
    outputs = {{"--outputs", &run->outputs_path}, {"--trace", &run->trace_path}, {"--csv", &run->csv_path}};
  if (auto* emit = std::get_if<EmitCommand>(&command)) outputs = {{"--output", &emit->folder}};
  if (auto* extract = std::get_if<ExtractCommand>(&command))
    outputs = {{"--output", &extract->request.folder}};
  if (auto* record = std::get_if<RecordCommand>(&command)) outputs = {{"--output", &record->request.output}};
  if (auto* report = std::get_if<ReportCommand>(&command)) outputs = {{"--output", &report->output}};
  std::erase_if(outputs, [](const CommandOutput& output) { return output.path->empty(); });
  return outputs;
}

}  // namespace spanlight
