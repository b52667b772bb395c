#include "app/remote/failures.h"

#include <algorithm>
#include <cstring>

#include "core/support/text.h"

namespace spanlight {
namespace {

/// `ssh` exits with this for any failure of its own.
constexpr int kSshFailed = 255;
constexpr int kStatusBeforeSignals = 128;
constexpr size_t kLongestQuotation = 300;

bool mentions(const std::string& text, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(phrases, [&](const char* phrase) { return text.find(phrase) != text.npos; });
}

/// Another program's words, to stand within a sentence.
std::string in_brackets(std::string text) {
  if (text.ends_with('.')) text.pop_back();
  if (text.size() > kLongestQuotation) text = text.substr(0, kLongestQuotation) + "…";
  return text.empty() ? "" : cat(" (", text, ')');
}

/// Slurm says why it ended a job before it says that it did.
std::string last_words(const Ending& ending) {
  const auto reason = std::ranges::find_if(
      ending.lines, [](const std::string& line) { return mentions(line, {"CANCELLED"}); });
  if (reason != ending.lines.end()) return in_brackets(*reason);
  return ending.lines.empty() ? "" : in_brackets(ending.lines.back());
}

std::string login_sentence(const std::string& host, const Ending& ending) {
  const std::string said = join(ending.lines, "\n");
  if (mentions(said, {"Host key verification failed"})) {
    return cat("The key of ", host, " is unknown or has changed; check it with `ssh ", host,
               "` in a terminal.");
  }
  if (mentions(said, {"Permission denied (", "Too many authentication failures"})) {
    return cat(host, " refused the login; see that `ssh ", host,
               "` works in a terminal, and that your agent has the key.");
  }
  if (ending.status == kSshFailed) return cat(host, " cannot be reached", last_words(ending), '.');
  return cat("No shell could be started on ", host, last_words(ending), '.');
}

std::string launcher_sentence(const WorkerMachine& machine, const Ending& ending) {
  const std::string launcher =
      cat("The launcher ", machine.launcher_name(), machine.host.empty() ? "" : " on " + machine.host);
  if (ending.step == ConnectionStep::Started)
    return cat(launcher, " ended the worker", last_words(ending), '.');
  if (ending.status == 0) {
    return cat(launcher, " ended without starting the worker", last_words(ending),
               "; it must pass standard input on, as `kubectl exec -i` does.");
  }
  return cat(launcher, " did not start the worker", last_words(ending), '.');
}

std::string worker_sentence(const WorkerMachine& machine, const Ending& ending) {
  const int status = *ending.worker_status;
  if (status > kStatusBeforeSignals) {
    return cat("The worker on ", machine.name(), " crashed (", strsignal(status - kStatusBeforeSignals),
               ").");
  }
  return cat("The worker on ", machine.name(), " exited with status ", status, last_words(ending), '.');
}

}  // namespace

/// A worker exits with 0 only when its input ends, which says nothing of why that did.
std::string ending_sentence(const WorkerMachine& machine, const Ending& ending) {
  if (ending.worker_status.value_or(0) != 0) return worker_sentence(machine, ending);
  if (ending.step == ConnectionStep::LoggingIn) return login_sentence(machine.host, ending);
  const bool has_ssh_failed = !machine.host.empty() && ending.status.value_or(kSshFailed) == kSshFailed;
  if (!machine.launcher.empty() && !has_ssh_failed) return launcher_sentence(machine, ending);
  return lost_sentence(machine.host);
}

std::string lost_sentence(const std::string& machine_name) {
  return cat("The connection to ", machine_name, " was lost; try again once it can be reached.");
}

std::string architecture_sentence(const WorkerMachine& machine, const std::string& system) {
  return cat("The architecture of ", machine.name(), " is ", system,
             ", and Spanlight's worker runs only on Linux x86_64.");
}

std::string storing_sentence(const std::string& machine_name, const std::string& what,
                             const std::string& cause) {
  if (mentions(cause, {"No space left", "quota exceeded", "File too large", "Wrote only"})) {
    return cat("The disk of ", machine_name, " is too full for ", what,
               "; free some space, or set SPANLIGHT_CACHE there to a folder on another disk.");
  }
  return cat("The cache on ", machine_name, " cannot take ", what, in_brackets(cause),
             "; set SPANLIGHT_CACHE there to a folder that you may write to.");
}

}  // namespace spanlight
