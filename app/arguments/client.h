// The commands that only the Python package gives to the worker, and that no help lists.
#pragma once

#include <optional>
#include <string>

#include "core/workspace/workspace.h"

namespace spanlight {

/// Rises with every change to these commands, or to the lines of a call. The package has the same number.
inline constexpr int kClientProtocol = 1;

///     --client-protocol
///     --client-open WORKSPACE MODEL [options]
///     --client-calls DESCRIPTOR INPUTS.npz MODEL [options]
struct ClientCommand {
  enum class Kind : uint8_t {
    /// Prints kClientProtocol.
    Protocol,
    /// Tells the model's problems, writes it with its options as a workspace, and prints its inputs.
    Open,
    /// Runs it on tensors in shared memory, once for each line of standard input.
    Calls,
  };
  Kind kind = Kind::Protocol;
  /// With the typed options on top.
  Workspace workspace;
  /// The workspace to write, or a file that Calls may write.
  std::string path;
  int shared_memory = -1;
  std::string warning;
};

/// Absent for any other command. Throws on wrong usage.
std::optional<ClientCommand> parse_client_command(int argc, char** argv);

}  // namespace spanlight
