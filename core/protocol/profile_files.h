// A profile as text for other tools. Layers and spans go by name, and numbers are in the C locale.
#pragma once

#include <string>

#include "core/analysis/findings.h"
#include "core/options/worker_machine.h"
#include "core/protocol/json.h"

namespace spanlight {

/// Adds `host` and `launcher` to a result that does not come from the user's own machine.
void name_machine(Json& json, const WorkerMachine& machine);

/// One row for each kernel and copy. A spreadsheet reads every name as text, never as a formula.
std::string profile_csv(const Origins& origins, const RunReport& report, SpanNaming naming = {});

/// A report as scripts get it. A profile also has its groups, and its findings under the `options` that it
/// was made with.
Json run_json(const Origins& origins, const RunReport& report, SpanNaming naming,
              const ModelOptions& options);

/// That, with each kernel's shares and the time of each layer.
std::string profile_json(const Origins& origins, const RunReport& report, SpanNaming naming = {},
                         const ModelOptions& options = {});

/// The timeline in Chrome's trace format, which Perfetto opens: a track for each device, one for the copies,
/// and a counter for the arena.
std::string profile_trace(const Origins& origins, const RunReport& report, SpanNaming naming = {});

}  // namespace spanlight
