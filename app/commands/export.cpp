// `spanlight export`: makes a model file, and prints its path.
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/python/exporter.h"

namespace spanlight {

std::string execute(const ExportRequest& command) { return export_model(command, tell).path + '\n'; }

}  // namespace spanlight
