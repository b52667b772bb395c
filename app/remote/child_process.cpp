#include "app/remote/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "app/descriptor.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr int kTickMilliseconds = 200;
constexpr int kExitPollMilliseconds = 5;
constexpr int kNotFoundStatus = 127;
constexpr int kSignalStatus = 128;

struct Pipe {
  int reading = -1;
  int writing = -1;
};

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail("No pipe can be opened: ", std::strerror(errno), '.');
  return {ends[0], ends[1]};
}

void close_once(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

/// Closes the descriptor at the end of its stream.
void append_from(int& descriptor, std::string& text) {
  std::array<char, 65536> buffer{};
  const ssize_t count = read(descriptor, buffer.data(), buffer.size());
  if (count > 0) {
    text.append(buffer.data(), count);
  } else if (count == 0 || errno != EINTR) {
    close_once(descriptor);
  }
}

[[noreturn]] void become(char* const* arguments, pid_t parent, bool may_use_terminal) {
  // In a session of its own, it is also spared the SIGKILL that Stop sends, and can give up its job.
  if (!may_use_terminal) setsid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) _exit(1);
  std::signal(SIGPIPE, SIG_DFL);
  execvp(arguments[0], arguments);
  for (const char* part : std::initializer_list<const char*>{arguments[0], ": ", std::strerror(errno), "\n"})
    write_all(STDERR_FILENO, part);
  _exit(kNotFoundStatus);
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> words, bool may_use_terminal, OnErrorLine on_error_line)
    : on_error_line_(std::move(on_error_line)) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  const Pipe input = open_pipe();
  const Pipe output = open_pipe();
  const Pipe errors = open_pipe();
  const pid_t parent = getpid();
  process_ = fork();
  if (process_ < 0) fail(words.front(), " cannot be started: ", std::strerror(errno), '.');
  if (process_ == 0) {
    dup2(input.reading, STDIN_FILENO);
    dup2(output.writing, STDOUT_FILENO);
    dup2(errors.writing, STDERR_FILENO);
    become(arguments.data(), parent, may_use_terminal);
  }
  for (const int childs_end : {input.reading, output.writing, errors.writing}) close(childs_end);
  input_ = input.writing;
  output_ = output.reading;
  errors_ = errors.reading;
  fcntl(input_, F_SETFL, O_NONBLOCK);
}

ChildProcess::~ChildProcess() {
  for (int* descriptor : {&input_, &output_, &errors_}) close_once(*descriptor);
  if (!status_ && waitpid(process_, nullptr, WNOHANG) == 0) kill(process_, SIGTERM);
}

bool ChildProcess::exchange(int milliseconds, bool wants_to_write) {
  std::array<pollfd, 3> watched{{{.fd = output_, .events = POLLIN},
                                 {.fd = errors_, .events = POLLIN},
                                 {.fd = wants_to_write ? input_ : -1, .events = POLLOUT}}};
  if (poll(watched.data(), watched.size(), milliseconds) <= 0) return false;
  if (watched[0].revents != 0) append_from(output_, unread_output_);
  if (watched[1].revents != 0) take_errors();
  return watched[2].revents != 0;
}

void ChildProcess::take_errors() {
  append_from(errors_, unread_errors_);
  // The first is the sign of life of `launch_script`, and `ssh` ends its own lines with the second.
  std::erase_if(unread_errors_, [](char letter) { return letter == '\0' || letter == '\r'; });
  if (errors_ < 0) unread_errors_ += '\n';
  for (size_t end = unread_errors_.find('\n'); end != std::string::npos; end = unread_errors_.find('\n')) {
    const std::string line = unread_errors_.substr(0, end);
    unread_errors_.erase(0, end + 1);
    if (!line.empty()) on_error_line_(line);
  }
}

bool ChildProcess::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (input_ < 0 || output_ < 0) return false;
    if (!exchange(kTickMilliseconds, true)) continue;
    const ssize_t count = ::write(input_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

std::optional<std::string> ChildProcess::read_line(const KeepsWaiting& keeps_waiting) {
  size_t end = unread_output_.find('\n');
  while (end == std::string::npos) {
    if (output_ < 0 || (keeps_waiting && !keeps_waiting())) return std::nullopt;
    const size_t searched = unread_output_.size();
    exchange(kTickMilliseconds);
    end = unread_output_.find('\n', searched);
  }
  // A large graph's line is moved, and not copied.
  std::string line = std::exchange(unread_output_, unread_output_.substr(end + 1));
  line.resize(end);
  return line;
}

std::string ChildProcess::read_some(size_t most) {
  while (unread_output_.empty() && output_ >= 0) exchange(kTickMilliseconds);
  std::string bytes = unread_output_.substr(0, most);
  unread_output_.erase(0, bytes.size());
  return bytes;
}

bool ChildProcess::has_ended() {
  exchange(0);
  return output_ < 0;
}

std::optional<int> ChildProcess::finish(const KeepsWaiting& keeps_waiting) {
  close_once(input_);
  while (!status_ && keeps_waiting()) {
    int status = 0;
    if (waitpid(process_, &status, WNOHANG) != 0)
      status_ = WIFSIGNALED(status) ? kSignalStatus + WTERMSIG(status) : WEXITSTATUS(status);
    exchange(status_ ? 0 : kExitPollMilliseconds);
  }
  return status_;
}

}  // namespace spanlight
