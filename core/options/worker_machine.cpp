#include "core/options/worker_machine.h"

#include <algorithm>
#include <filesystem>

#include "core/options/table.h"
#include "core/support/error.h"
#include "core/support/shell_words.h"

namespace spanlight {

std::string WorkerMachine::launcher_name() const {
  const std::vector<std::string> words = split_words(launcher);
  return words.empty() ? "" : std::filesystem::path(words.front()).filename().string();
}

std::string WorkerMachine::name() const {
  if (launcher.empty()) return host.empty() ? "this machine" : host;
  return host.empty() ? launcher_name() + "'s machine" : cat(host, " via ", launcher_name());
}

std::string WorkerMachine::flags() const {
  std::vector<std::string> parts;
  if (!host.empty()) parts.push_back("--host " + shell_quoted(host));
  if (!launcher.empty()) parts.push_back("--launcher " + shell_quoted(launcher));
  return join(parts, " ");
}

WorkerMachine machine_of(const ModelOptions& options) { return {options.host, options.launcher}; }

ModelOptions on_machine(ModelOptions options, const WorkerMachine& machine) {
  options.host = machine.host;
  options.launcher = machine.launcher;
  return options;
}

/// The name is one argument of `ssh`, but a ProxyCommand in the user's configuration hands it to a shell.
std::string parse_host(const std::string& text) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@:/[]%+";
  const bool has_option =
      text.starts_with('-') || text.find("@-") != std::string::npos || text.find("/-") != std::string::npos;
  require(!has_option && !text.ends_with('@') && text.find_first_not_of(kAllowed) == std::string::npos, "'",
          text, "' is not a host. Give [USER@]HOST, or a name from your ssh configuration.");
  return text;
}

/// What the user is shown before they agree to a launcher must be all of it, so it has no line breaks.
std::string parse_launcher(const std::string& text) {
  const auto is_control = [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; };
  require(std::ranges::none_of(text, is_control), "A launcher is one line, without control characters.");
  const std::vector<std::string> words = split_words(text);
  if (words.empty()) return {};
  require(!words.front().empty() && !words.front().starts_with('-'), "'", text,
          "' is not a launcher. Begin with a program, as in 'srun --gres=gpu:1'.");
  return text;
}

void require_host_for_paths(const ModelOptions& options) {
  if (!machine_of(options).is_local()) return;
  for (const NamedFile& file : files_read(options)) {
    std::error_code ignored;
    require(!is_host_path(file.path) || std::filesystem::exists(file.path, ignored), "'", file.path,
            "' is a path on a host, and no host is chosen.");
  }
}

}  // namespace spanlight
