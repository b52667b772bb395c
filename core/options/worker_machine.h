// Where the worker runs, and how a path says that its file lies there.
#pragma once

#include <string>
#include <string_view>

#include "core/options/options.h"

namespace spanlight {

/// The two fields of the same names in ModelOptions.
struct WorkerMachine {
  std::string host;
  std::string launcher;

  bool is_local() const { return host.empty() && launcher.empty(); }
  /// The launcher's first word, without its folder: `srun`.
  std::string launcher_name() const;
  /// To follow "on": `this machine`, `gpu1`, `gpu1 via srun`, `srun's machine`.
  std::string name() const;
  /// As they are typed in a shell: `--host gpu1 --launcher 'srun -p short'`.
  std::string flags() const;

  friend bool operator==(const WorkerMachine&, const WorkerMachine&) = default;
};

WorkerMachine machine_of(const ModelOptions& options);
ModelOptions on_machine(ModelOptions options, const WorkerMachine& machine);

/// These give the text back, and throw on one that a program could take for an option or a command.
std::string parse_host(const std::string& text);
std::string parse_launcher(const std::string& text);

/// `host:/data/model.pt2` is read where the worker runs, and does not travel.
inline constexpr std::string_view kHostPrefix = "host:";
inline bool is_host_path(std::string_view path) { return path.starts_with(kHostPrefix); }

/// Throws where the options name a file on a host, and no host.
void require_host_for_paths(const ModelOptions& options);

}  // namespace spanlight
