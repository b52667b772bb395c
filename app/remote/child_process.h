// A program that is talked to through its standard input and output.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spanlight {

/// Whatever waits for the child also reads what it prints, so neither side blocks the other. The child gets
/// SIGTERM when this object or this process ends, however that ends.
class ChildProcess {
 public:
  using OnErrorLine = std::function<void(const std::string&)>;
  /// Called a few times a second during a wait, which it ends by giving false.
  using KeepsWaiting = std::function<bool()>;

  /// A program that cannot be started says so on its standard error, and exits with 127.
  ChildProcess(std::vector<std::string> words, bool may_use_terminal, OnErrorLine on_error_line);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// False where the child no longer reads.
  bool write(std::string_view bytes);
  /// Without its end. Nothing once the child has closed its output, or the wait was given up.
  std::optional<std::string> read_line(const KeepsWaiting& keeps_waiting = {});
  /// At least one byte, unless the child has closed its output.
  std::string read_some(size_t most);
  /// Whether it has closed its output. This does not wait.
  bool has_ended();

  /// Closes its input, and reads until it has exited. Gives its status as a shell would, or nothing where the
  /// wait was given up.
  std::optional<int> finish(const KeepsWaiting& keeps_waiting);

 private:
  /// Waits that long at most for output, and takes what has come. Gives whether the input has room, if asked.
  bool exchange(int milliseconds, bool wants_to_write = false);
  void take_errors();

  OnErrorLine on_error_line_;
  pid_t process_ = -1;
  /// Each is -1 once it is closed.
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  std::string unread_output_;
  std::string unread_errors_;
  std::optional<int> status_;
};

}  // namespace spanlight
