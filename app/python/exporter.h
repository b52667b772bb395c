// Runs the Python helper that makes model files.
#pragma once

#include <functional>
#include <string>

#include "core/protocol/messages.h"

namespace spanlight {

/// Tells `on_line` each line of progress. Throws with the helper's own words where it fails.
Exported export_model(const ExportRequest& request, const std::function<void(const std::string&)>& on_line);

}  // namespace spanlight
