#include "app/remote/connection.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "app/install_paths.h"
#include "app/remote/content.h"
#include "app/remote/start_scripts.h"
#include "app/version.h"
#include "core/support/error.h"
#include "core/support/file_stamps.h"
#include "core/support/shell_words.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

constexpr std::string_view kWorkerErrorPrefix = "error: ";
constexpr std::string_view kSeveralWorkers =
    "The launcher started more than one worker; ask it for a single task.";
constexpr size_t kKeptErrorLines = 20;
/// A launcher that starts its command sooner had no queue worth a word.
constexpr double kQuietSeconds = 0.7;
constexpr double kLongestFarewellMs = 5000;

/// The variable holds a program, whose path may have blanks, or a command with arguments of its own.
std::vector<std::string> ssh_program() {
  const char* chosen = std::getenv("SPANLIGHT_SSH");
  if (chosen == nullptr) return {"ssh"};
  if (!file_stamp(chosen).is_missing()) return {chosen};
  std::vector<std::string> words = split_words(chosen);
  if (words.empty()) words.emplace_back("ssh");
  return words;
}

/// The user's configuration holds, but for what would open a port, take the command's place or garble bytes.
/// The probes end a connection that has gone silent.
std::vector<std::string> ssh_command(const std::string& host) {
  std::vector<std::string> words = ssh_program();
  words.insert(words.end(), {"-T", "-x", "-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none", "-o",
                             "ServerAliveInterval=15", "--", host});
  return words;
}

std::vector<std::string> first_command(const WorkerMachine& machine) {
  std::vector<std::string> words =
      machine.host.empty() ? split_words(machine.launcher) : ssh_command(machine.host);
  words.insert(words.end(), kShellCommand.begin(), kShellCommand.end());
  return words;
}

/// A launcher on this machine often leads to one that sees the same files, and so this very worker.
WantedWorker wanted_on(const WorkerMachine& machine) {
  const int64_t bytes = file_stamp(portable_worker_path()).size;
  ContentHash hash;
  if (bytes > 0)
    read_in_pieces(portable_worker_path(), bytes, [&](std::string_view piece) { hash.add(piece); });
  return {worker_identity(), machine.host.empty() ? worker_path() : "", hash.digest(), bytes};
}

}  // namespace

Connection::Connection(WorkerMachine machine, Audience audience)
    : machine_(std::move(machine)),
      audience_(std::move(audience)),
      ending_{.step = machine_.host.empty() ? ConnectionStep::Launching : ConnectionStep::LoggingIn},
      child_(first_command(machine_), audience_.has_terminal,
             [this](const std::string& line) { take_error_line(line); }) {
  audience_.on_progress({.activity = "Connecting to " + machine_.name()});
  if (!machine_.host.empty() && !machine_.launcher.empty()) launch();
  start_worker();
  take_hello();
}

void Connection::launch() {
  write(launch_script(split_words(machine_.launcher)));
  next_sign();
  ending_.step = ConnectionStep::Launching;
}

void Connection::start_worker() {
  const WantedWorker wanted = wanted_on(machine_);
  write(worker_script(wanted));
  next_sign();
  ending_.step = ConnectionStep::Started;
  Sign sign = next_sign();
  if (sign.word == "needs") sign = copy_worker(sign.detail, wanted.archive_bytes);
  require(sign.word != "unpacking", storing_sentence(machine_.name(), "the worker", sign.detail));
  require(sign.word != "unfit", "The portable worker does not run on ", machine_.name(), " (", sign.detail,
          "); it needs glibc 2.28, and must be built with this Spanlight.");
  require(sign.word != "started", kSeveralWorkers);
  is_serving_ = true;
}

Connection::Sign Connection::copy_worker(const std::string& system, int64_t bytes) {
  require(system == "Linux x86_64", architecture_sentence(machine_, system));
  require(bytes > 0, "Spanlight ", version_number(), " is not installed on ", machine_.name(),
          ", and this one has no portable worker to copy there; `packaging/dev bundle` builds it, and the "
          "conda package holds it.");
  // A script that has failed stops reading, and its sign then says more than the broken pipe.
  bool is_read = child_.write("go\n");
  Progress progress{"Copying the worker to " + machine_.name(), 0, bytes, Progress::Kind::Transfer};
  read_in_pieces(portable_worker_path(), bytes, [&](std::string_view piece) {
    is_read = is_read && child_.write(piece);
    progress.done += std::ssize(piece);
    if (is_read) audience_.on_progress(progress);
  });
  return next_sign();
}

void Connection::take_hello() {
  const std::string line = read_line();
  require(line.starts_with('{'), kSeveralWorkers);
  require(std::holds_alternative<Hello>(decode_reply(line).body), "The worker on ", machine_.name(),
          " did not say hello.");
  audience_.on_progress({.activity = "Connected to " + machine_.name()});
}

Connection::Sign Connection::next_sign() {
  const Stopwatch waited;
  std::string said;
  const auto keeps_waiting = [&] {
    report_wait(waited.milliseconds() / 1000, said);
    return true;
  };
  while (const std::optional<std::string> line = child_.read_line(keeps_waiting)) {
    const size_t start = line->find(kSign);
    if (start == std::string::npos) continue;
    require(start == 0,
            "The launcher changes the worker's output; use it without labels and without a terminal.");
    const std::string text = line->substr(kSign.size());
    const size_t blank = text.find(' ');
    return {text.substr(0, blank), blank == std::string::npos ? "" : text.substr(blank + 1)};
  }
  explain_ending();
}

/// What `ssh` or the launcher has `said` last tells what it waits for: a second factor, or its turn.
void Connection::report_wait(double seconds, std::string& said) const {
  if (seconds < kQuietSeconds || ending_.step == ConnectionStep::Started) return;
  const bool is_queued = ending_.step == ConnectionStep::Launching;
  if (!is_queued && ending_.lines.empty()) return;
  const std::string awaited = is_queued ? machine_.launcher_name() : machine_.host;
  // An error is followed by the end, whose sentence has it.
  if (!ending_.lines.empty() && ending_.lines.back().find("error: ") == std::string::npos)
    said = ending_.lines.back();
  if (said.starts_with(awaited + ": ")) said.erase(0, awaited.size() + 2);
  audience_.on_progress({cat("Waiting for ", awaited, said.empty() ? "" : ": ", said),
                         static_cast<int64_t>(seconds), 0, Progress::Kind::Wait});
}

void Connection::take_error_line(const std::string& line) {
  const std::string ended = cat(kSign, "ended ");
  if (line.starts_with(ended)) {
    ending_.worker_status = static_cast<int>(std::strtol(line.c_str() + ended.size(), nullptr, 10));
  } else if (line.starts_with(kSign)) {
    ending_.lines.clear();
  } else if (is_serving_ && line.starts_with(kWorkerErrorPrefix)) {
    worker_error_ = line.substr(kWorkerErrorPrefix.size());
  } else if (!worker_error_.empty() && !ending_.worker_status) {
    worker_error_ += ' ' + line;
  } else {
    if (is_serving_) audience_.on_message(line);
    ending_.lines.push_back(line);
    if (ending_.lines.size() > kKeptErrorLines) ending_.lines.erase(ending_.lines.begin());
  }
}

void Connection::write(std::string_view bytes) {
  if (!child_.write(bytes)) explain_ending();
}

std::string Connection::read_line() {
  std::optional<std::string> line = child_.read_line();
  if (!line) explain_ending();
  return *std::move(line);
}

std::string Connection::read_some(size_t most) {
  std::string bytes = child_.read_some(most);
  if (bytes.empty()) explain_ending();
  return bytes;
}

void Connection::write_file(const std::string& path, int64_t bytes, const std::string& activity) {
  Progress progress{activity, 0, bytes, Progress::Kind::Transfer};
  audience_.on_progress(progress);
  read_in_pieces(path, bytes, [&](std::string_view piece) {
    write(piece);
    progress.done += std::ssize(piece);
    audience_.on_progress(progress);
  });
}

/// A launcher on this machine is given the time to hand its job back. `ssh` has nothing left to do.
void Connection::close() {
  is_closed_ = true;
  const Stopwatch waited;
  ending_.status = child_.finish([&] {
    const bool has_said_all = ending_.worker_status && !machine_.host.empty();
    return !has_said_all && waited.milliseconds() < kLongestFarewellMs;
  });
}

void Connection::explain_ending() {
  close();
  fail(ending_.worker_status == 1 && !worker_error_.empty() ? worker_error_
                                                            : ending_sentence(machine_, ending_));
}

}  // namespace spanlight
