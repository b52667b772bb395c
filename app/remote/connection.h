// A line to a worker that runs through `ssh`, through a launcher, or through both.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "app/remote/child_process.h"
#include "app/remote/failures.h"
#include "core/protocol/messages.h"

namespace spanlight {

/// Whoever the work on another machine is done for.
struct Audience {
  std::function<void(const Progress&)> on_progress;
  /// Gets what the worker prints: notes, warnings and a model's own lines.
  std::function<void(const std::string&)> on_message;
  /// Whether `ssh` may ask for a password on the terminal.
  bool has_terminal = false;
};

/// Where the worker has gone, each function throws an Error that says why. The worker ends with this object.
class Connection {
 public:
  /// Logs in, waits for the launcher, copies the portable worker if need be, and takes the worker's Hello.
  Connection(WorkerMachine machine, Audience audience);

  void write(std::string_view bytes);
  std::string read_line();
  /// At least one byte.
  std::string read_some(size_t most);
  /// Sends the first `bytes` of a file, and reports that as `activity`.
  void write_file(const std::string& path, int64_t bytes, const std::string& activity);

  bool has_ended() { return is_closed_ || child_.has_ended(); }
  /// Lets the worker end by itself, and waits for the last of its messages.
  void close();

 private:
  struct Sign {
    std::string word;
    std::string detail;
  };

  void launch();
  void start_worker();
  Sign copy_worker(const std::string& system, int64_t bytes);
  void take_hello();
  Sign next_sign();
  void report_wait(double seconds, std::string& said) const;
  void take_error_line(const std::string& line);
  [[noreturn]] void explain_ending();

  WorkerMachine machine_;
  Audience audience_;
  Ending ending_;
  bool is_serving_ = false;
  bool is_closed_ = false;
  /// The sentence that the worker ended with, if it gave one.
  std::string worker_error_;
  ChildProcess child_;
};

}  // namespace spanlight
