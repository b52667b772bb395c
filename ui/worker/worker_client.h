// Starts the worker, sends it numbered requests, and hands each reply to whoever asked.
#pragma once

#include <QObject>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/protocol/messages.h"

namespace spanlight::ui {

class WorkerClient final : public QObject {
 public:
  using Question = decltype(Request::body);
  using Answer = decltype(Reply::body);
  /// Gets any number of Progress answers and then one other. A crash of the worker arrives as a Failure, and
  /// so does a reply that cannot be read or belongs to no request.
  using Handler = std::function<void(Answer)>;

  explicit WorkerClient(std::string worker_path);
  ~WorkerClient() override;

  /// Starts the worker unless it runs, so that it has loaded its libraries by the first request.
  void start();
  void send(Question question, Handler handler);
  /// Drops the replies to all pending requests, and lets the worker keep its caches.
  void forget() { handlers_.clear(); }
  /// Kills the worker and all that it started. No pending request is answered.
  void stop();

  bool is_busy() const { return !handlers_.empty(); }
  /// 0 while no worker runs.
  qint64 process_id() const;

 private:
  class Connection;

  void deliver(Reply reply);
  void fail_pending(const std::string& message);

  std::string worker_path_;
  std::unique_ptr<Connection> connection_;
  std::map<uint64_t, Handler> handlers_;
  uint64_t last_number_ = 0;
  /// The last request that the worker has finished, or that went with an earlier worker. It answers in order.
  uint64_t last_answered_ = 0;
};

}  // namespace spanlight::ui
