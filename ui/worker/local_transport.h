// The transport to a worker that is a child process, through a socket that it inherits.
#pragma once

#include <QProcess>
#include <thread>

#include "core/options/worker_machine.h"
#include "ui/worker/transport.h"

namespace spanlight::ui {

/// A thread reads and decodes the replies and posts them to this object, so they are dropped with it.
class LocalTransport final : public Transport {
 public:
  explicit LocalTransport(const std::string& worker_path, const WorkerMachine& machine = {});
  ~LocalTransport() override;

  void send(const std::string& line) override;
  /// 0 where the worker does not run.
  qint64 process_id() const { return process_.processId(); }

 private:
  void launch(const std::string& worker_path, const WorkerMachine& machine, int worker_end);
  void read_replies();
  std::string exit_reason();

  QProcess process_;
  qint64 process_group_ = 0;
  int socket_ = -1;
  /// The end of what the worker printed, which may explain a crash.
  QByteArray output_;
  std::thread reader_;
};

}  // namespace spanlight::ui
