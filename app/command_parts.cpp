#include "app/command_parts.h"

namespace spanlight {

ModelOptions* model_of(Command& command) {
  if (auto* emit = std::get_if<EmitCommand>(&command)) return &emit->model;
  const auto in_request = [](auto& held) -> ModelOptions* {
    if constexpr (requires { held.request.model; }) return &held.request.model;
    return nullptr;
  };
  return std::visit(in_request, command);
}

WorkerMachine machine_of(Command& command) {
  if (const auto* devices = std::get_if<DevicesCommand>(&command)) return devices->machine;
  const ModelOptions* model = model_of(command);
  return model != nullptr ? machine_of(*model) : WorkerMachine{};
}

std::vector<CommandOutput> outputs_of(Command& command) {
  std::vector<CommandOutput> outputs;
  if (auto* run = std::get_if<RunCommand>(&command))
    outputs = {{"--outputs", &run->outputs_path}, {"--trace", &run->trace_path}, {"--csv", &run->csv_path}};
  if (auto* emit = std::get_if<EmitCommand>(&command)) outputs = {{"--output", &emit->folder}};
  std::erase_if(outputs, [](const CommandOutput& output) { return output.path->empty(); });
  return outputs;
}

}  // namespace spanlight
