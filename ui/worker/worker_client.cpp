#include "ui/worker/worker_client.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <QProcess>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>
#include <utility>

#include "core/support/error.h"

namespace spanlight::ui {
namespace {

constexpr int kExitWaitMs = 3000;
constexpr qsizetype kKeptOutput = 400;
constexpr std::string_view kErrorPrefix = "error: ";

}  // namespace

/// One worker process. Replies are read and decoded on a thread, since a stage may be megabytes of JSON, and
/// are posted to this object, so that those of a worker that was stopped are dropped with it.
class WorkerClient::Connection final : public QObject {
 public:
  explicit Connection(WorkerClient& client) : client_(&client) {
    std::array<int, 2> ends{};
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "No socket for the worker");
    socket_ = ends[0];
    launch(ends[1]);
    close(ends[1]);
    reader_ = std::thread([this] { read_replies(); });
  }

  ~Connection() override {
    process_.disconnect(this);
    // The worker leads a process group, which also holds the Python of an export.
    if (group_ > 0) kill(static_cast<pid_t>(-group_), SIGKILL);
    process_.waitForFinished(kExitWaitMs);
    shutdown(socket_, SHUT_RDWR);
    reader_.join();
    close(socket_);
  }

  qint64 process_id() const { return process_.processId(); }

  /// A worker that has died is noticed by the reader.
  void write(std::string_view text) const {
    while (!text.empty()) {
      const ssize_t sent = ::send(socket_, text.data(), text.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) return;
      if (sent > 0) text.remove_prefix(sent);
    }
  }

 private:
  void launch(int worker_end) {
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
    process_.start(QString::fromStdString(client_->worker_path_), {"--serve", QString::number(worker_end)});
    if (process_.waitForStarted()) group_ = process_.processId();
  }

  void read_replies() {
    std::string pending;
    std::array<char, 65536> buffer{};
    try {
      while (true) {
        const ssize_t count = read(socket_, buffer.data(), buffer.size());
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) break;
        std::string_view rest(buffer.data(), count);
        for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
          auto reply = std::make_shared<Reply>(decode_reply(pending.append(rest.substr(0, end))));
          pending.clear();
          post([reply](WorkerClient& client) { client.deliver(std::move(*reply)); });
        }
        pending += rest;
      }
      post([this](WorkerClient& client) { client.fail_pending(last_words()); });
    } catch (const std::exception& error) {
      const std::string message = cat("The worker's reply could not be read: ", error.what());
      post([message](WorkerClient& client) { client.fail_pending(message); });
    }
  }

  /// The action may destroy this connection.
  void post(std::function<void(WorkerClient&)> action) {
    QMetaObject::invokeMethod(
        this, [client = client_, act = std::move(action)] { act(*client); }, Qt::QueuedConnection);
  }

  std::string last_words() {
    if (group_ == 0) {
      return cat("The worker ", client_->worker_path_,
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
    return cat("The worker ", cause, ". The next action starts a new one.", output.empty() ? "" : "\n",
               output);
  }

  WorkerClient* client_;
  QProcess process_;
  qint64 group_ = 0;
  int socket_ = -1;
  /// The end of what the worker printed, which may explain a crash.
  QByteArray output_;
  std::thread reader_;
};

WorkerClient::WorkerClient(std::string worker_path) : worker_path_(std::move(worker_path)) {}
WorkerClient::~WorkerClient() = default;

void WorkerClient::start() {
  if (connection_) return;
  connection_ = std::make_unique<Connection>(*this);
  last_answered_ = last_number_;
}

void WorkerClient::send(Question question, Handler handler) {
  start();
  handlers_[++last_number_] = std::move(handler);
  connection_->write(encode(Request{last_number_, std::move(question)}) + '\n');
}

void WorkerClient::stop() {
  handlers_.clear();
  connection_.reset();
}

qint64 WorkerClient::process_id() const { return connection_ ? connection_->process_id() : 0; }

void WorkerClient::deliver(Reply reply) {
  // Nobody can tell which request such a reply stands for, so waiting on could be for ever.
  if (reply.number != last_answered_ + 1) {
    const auto* failure = std::get_if<Failure>(&reply.body);
    return fail_pending(
        cat("The worker's reply belongs to no request", failure ? ": " + failure->message : "."));
  }
  const bool is_final = !std::holds_alternative<Progress>(reply.body);
  if (is_final) ++last_answered_;
  const auto found = handlers_.find(reply.number);
  if (found == handlers_.end()) return;
  const Handler handler = found->second;
  if (is_final) handlers_.erase(found);
  handler(std::move(reply.body));
}

void WorkerClient::fail_pending(const std::string& message) {
  const std::map<uint64_t, Handler> pending = std::exchange(handlers_, {});
  connection_.reset();
  for (const auto& [number, handler] : pending) handler(Failure{message});
}

}  // namespace spanlight::ui
