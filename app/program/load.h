// Takes a final graph the rest of the way: to an artifact, and to a program that is ready to run.
#pragma once

#include <memory>

#include "core/runtime/program.h"

namespace spanlight {

/// Computes no constant that is `known`. Throws before it compiles anything where the run would need more
/// memory than there is.
std::unique_ptr<Program> load_program(const std::shared_ptr<const Graph>& graph, const Origins& origins,
                                      const ProgramOptions& options, Constants known = {});

}  // namespace spanlight
