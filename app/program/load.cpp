#include "app/program/load.h"

#include "app/program/memory.h"
#include "core/lower/constants.h"

namespace spanlight {

std::unique_ptr<Program> load_program(const std::shared_ptr<const Graph>& graph, const Origins& origins,
                                      const ProgramOptions& options, Constants known) {
  require_memory_to_run(*graph, known);
  const Target host = options.devices(VirtualDevice::host(), kNative)->target();
  return std::make_unique<Program>(
      make_artifact(graph, plan_constants(*graph, origins, host, std::move(known))), origins, options);
}

}  // namespace spanlight
