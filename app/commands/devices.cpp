// `spanlight devices`: what this machine can run on, and why not the rest.
#include <nlohmann/json.hpp>

#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "codegen/llvm/cpu_device.h"
#include "core/protocol/json.h"
#include "core/runtime/thread_pool.h"

namespace spanlight {
namespace {

struct DeviceStatus {
  std::string name;
  bool available = false;
  /// What it is, or why it cannot be used.
  std::string description;
};

std::vector<DeviceStatus> survey() {
  const Target target = host_target();
  const auto missing = [](const char* kind) {
    return cat("Spanlight generates no ", kind, " code. A plan for it can be inspected, but not run.");
  };
  return {
      {"cpu:0", true,
       cat(target.name, ", ", ThreadPool().size(), " threads, ", target.vector_bytes * 8, "-bit vectors, ",
           target.l1_bytes / 1024, " KB L1, ", target.l2_bytes / 1024, " KB L2")},
      {"opencl:0", false, missing("OpenCL")},
      {"cuda:0", false, missing("CUDA")},
  };
}

}  // namespace

std::string execute(const DevicesCommand& command) {
  std::vector<std::vector<std::string>> rows;
  Json json;
  json["format"] = kJsonFormat;
  for (const DeviceStatus& device : survey()) {
    rows.push_back({device.name, device.available ? "available" : "unavailable", device.description});
    Json& entry = json["devices"].emplace_back();
    entry["name"] = device.name;
    entry["available"] = device.available;
    entry[device.available ? "description" : "reason"] = device.description;
  }
  return command.json ? dump(json) + '\n' : table(rows);
}

}  // namespace spanlight
