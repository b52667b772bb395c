// `spanlight devices`: what this machine can run on, and why not the rest.
#include <nlohmann/json.hpp>

#include "app/backends/backends.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "core/protocol/json.h"
#include "core/protocol/profile_files.h"

namespace spanlight {

std::string execute(const DevicesCommand& command) {
  std::vector<std::vector<std::string>> rows;
  Json json;
  json["format"] = kJsonFormat;
  name_machine(json, command.machine);
  for (const DeviceStatus& device : survey_devices()) {
    rows.push_back({device.name, device.available ? "available" : "unavailable", device.description});
    Json& entry = json["devices"].emplace_back();
    entry["name"] = device.name;
    entry["available"] = device.available;
    entry[device.available ? "description" : "reason"] = device.description;
  }
  return command.json ? dump(json) + '\n' : table(rows);
}

}  // namespace spanlight
