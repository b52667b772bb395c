// The shell scripts that start a worker on another machine.
//
// The command that `ssh` or a launcher gets is always `kShellCommand`, which any login shell reads alike. All
// else is sent to that shell's standard input:
//
//     ssh HOST sh  <-  launch_script: exec LAUNCHER sh  <-  worker_script  <-  [archive]  <-  requests
//
// A shell may read ahead, so nothing follows a script until the script has given a sign. A sign is a line
// that begins with `kSign`, and so stands out from whatever the user's own start-up files print.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace spanlight {

/// The last word only tells `ps` and a scheduler's log what this is.
inline constexpr std::array<const char*, 3> kShellCommand{"sh", "-s", "spanlight-worker"};
inline constexpr std::string_view kSign = "spanlight-sign ";

/// Signs `launching`, and becomes the launcher. That is ended with the connection, even while it is queued.
std::string launch_script(const std::vector<std::string>& launcher);

struct WantedWorker {
  /// What its `--protocol` prints.
  std::string identity;
  /// A worker to try before those that are installed. It may be empty.
  std::string first_choice;
  /// Of the portable worker's archive.
  std::string archive_digest;
  int64_t archive_bytes = 0;
};

/// Finds a worker or unpacks one, and runs it. Its signs are:
///
///     started           it runs, so any wait in a queue is over
///     needs SYSTEM      it has no worker, and waits for the archive
///     unpacking CAUSE   it could not unpack that
///     unfit CAUSE       what it unpacked does not run, or is another version
///     serving           the worker's Hello follows
///     ended STATUS      the worker has ended; only on standard error
std::string worker_script(const WantedWorker& wanted);

}  // namespace spanlight
