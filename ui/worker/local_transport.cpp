#include "ui/worker/local_transport.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "core/support/error.h"
#include "ui/worker/transport_factory.h"

namespace spanlight::ui {
namespace {

constexpr int kExitWaitMs = 3000;
constexpr qsizetype kKeptOutput = 400;
constexpr std::string_view kErrorPrefix = "error: ";

}  // namespace

TransportFactory local_worker(std::string path) {
  return [worker_path = std::move(path)](const WorkerMachine& machine) {
    return std::make_unique<LocalTransport>(worker_path, machine);
  };
}

LocalTransport::LocalTransport(const std::string& worker_path, const WorkerMachine& machine) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "No socket for the worker");
  socket_ = ends[0];
  launch(worker_path, machine, ends[1]);
  close(ends[1]);
  reader_ = std::thread([this] { read_replies(); });
}

LocalTransport::~LocalTransport() {
  process_.disconnect(this);
  // The worker leads a process group, which also holds the Python of an export.
  if (process_group_ > 0) kill(static_cast<pid_t>(-process_group_), SIGKILL);
  process_.waitForFinished(kExitWaitMs);
  shutdown(socket_, SHUT_RDWR);
  reader_.join();
  close(socket_);
}

void LocalTransport::send(const std::string& line) {
  const std::string text = line + '\n';
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    // The reader notices a worker that has died.
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

void LocalTransport::launch(const std::string& worker_path, const WorkerMachine& machine, int worker_end) {
  process_.setProcessChannelMode(QProcess::MergedChannels);
  process_.setStandardInputFile(QProcess::nullDevice());
  process_.setChildProcessModifier([worker_end] {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(worker_end, F_SETFD, 0);
  });
  connect(&process_, &QProcess::readyRead, this,
          [this] { output_ = (output_ + process_.readAll()).right(kKeptOutput); });
  // A child of the worker may hold the socket open after the worker is gone.
  connect(&process_, &QProcess::finished, this, [this] { shutdown(socket_, SHUT_RD); });
  QStringList arguments{"--serve", QString::number(worker_end)};
  if (!machine.host.empty()) arguments << "--host" << QString::fromStdString(machine.host);
  if (!machine.launcher.empty()) arguments << "--launcher" << QString::fromStdString(machine.launcher);
  process_.start(QString::fromStdString(worker_path), arguments);
  if (process_.waitForStarted()) process_group_ = process_.processId();
}

void LocalTransport::read_replies() {
  const auto post = [this](const std::function<void()>& action) {
    QMetaObject::invokeMethod(this, action, Qt::QueuedConnection);
  };
  std::string line;
  std::array<char, 65536> buffer{};
  try {
    while (true) {
      const ssize_t count = read(socket_, buffer.data(), buffer.size());
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) break;
      std::string_view rest(buffer.data(), count);
      for (size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
        line += rest.substr(0, end);
        rest.remove_prefix(end + 1);
        post([this, reply = std::make_shared<Reply>(decode_reply(line))] { emit received(reply); });
        // A large graph's line is not worth keeping room for.
        line.clear();
        line.shrink_to_fit();
      }
      line += rest;
    }
    post([this] { emit ended(exit_reason()); });
  } catch (const std::exception& error) {
    post(
        [this, reason = cat("The worker's reply could not be read: ", error.what())] { emit ended(reason); });
  }
}

std::string LocalTransport::exit_reason() {
  if (process_group_ == 0) {
    return cat("The worker ", process_.program().toStdString(),
               " did not start: ", process_.errorString().toStdString());
  }
  process_.waitForFinished(kExitWaitMs);
  const std::string cause = process_.exitStatus() == QProcess::CrashExit
                                ? cat("crashed (", strsignal(process_.exitCode()), ')')
                                : cat("exited with status ", process_.exitCode());
  const std::string output = output_.trimmed().toStdString();
  // A worker that has to end, as when a file is cut short under it, says why in its last line.
  const std::string last_line = output.substr(output.rfind('\n') + 1);
  if (process_.exitStatus() == QProcess::NormalExit && last_line.starts_with(kErrorPrefix))
    return last_line.substr(kErrorPrefix.size());
  return cat("The worker ", cause, ". The next action starts a new one.", output.empty() ? "" : "\n", output);
}

}  // namespace spanlight::ui
