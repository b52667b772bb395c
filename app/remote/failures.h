// Says in one sentence why a worker on another machine could not be started, or is gone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/options/worker_machine.h"

namespace spanlight {

/// How far a connection has come.
enum class ConnectionStep : uint8_t { LoggingIn, Launching, Started };

/// What is known of a connection that has ended.
struct Ending {
  ConnectionStep step = ConnectionStep::LoggingIn;
  /// Of `ssh`, or of a launcher on this machine.
  std::optional<int> status;
  /// Absent unless the worker ended before the connection did.
  std::optional<int> worker_status;
  /// The last lines on standard error since the step began.
  std::vector<std::string> lines;
};

std::string ending_sentence(const WorkerMachine& machine, const Ending& ending);

/// `system` is what `uname -sm` prints there.
std::string architecture_sentence(const WorkerMachine& machine, const std::string& system);

/// `what` could not be put in the cache on `machine_name`. `cause` is in the system's or `tar`'s words.
std::string storing_sentence(const std::string& machine_name, const std::string& what,
                             const std::string& cause);

std::string lost_sentence(const std::string& machine_name);

}  // namespace spanlight
