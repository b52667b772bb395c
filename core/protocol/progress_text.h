// Spells the progress of a job, alike in the window and on the command line.
#pragma once

#include <string>

#include "core/protocol/messages.h"

namespace spanlight {

/// `Compiling: 3 of 20`, `Copying net.pt2 to gpu1: 12.0 MB of 46.8 MB`, `Waiting for srun (1:05)`, `Running…`
std::string progress_text(const Progress& progress);

}  // namespace spanlight
