// Sends a worker numbered requests through a transport, and hands each reply to whoever asked.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/protocol/messages.h"
#include "ui/worker/transport_factory.h"

namespace spanlight::ui {

class WorkerClient {
 public:
  /// Gets any number of Progress replies and then one other. These arrive as a Failure too: the end of the
  /// connection, a worker with another protocol, and a reply that belongs to no request.
  using Handler = std::function<void(AnyReply&)>;

  explicit WorkerClient(TransportFactory make_transport);
  WorkerClient(const WorkerClient&) = delete;
  WorkerClient& operator=(const WorkerClient&) = delete;
  ~WorkerClient();

  /// Connects to a worker unless there is one, so that it has loaded its libraries by the first request.
  void start();
  void send(AnyRequest request, Handler handler);
  /// Drops the replies to all pending requests, and lets the worker keep its caches.
  void forget() { handlers_.clear(); }
  /// Ends the worker and all that it started. No pending request is answered.
  void stop();
  /// Likewise, and starts the next worker there.
  void move_to(WorkerMachine machine);
  /// For every request from now on; see `Request::file_digests`.
  void expect_files(std::vector<std::string> digests) { file_digests_ = std::move(digests); }

  const WorkerMachine& machine() const { return machine_; }
  bool has_worker() const { return transport_ != nullptr; }
  bool is_busy() const { return !handlers_.empty(); }
  /// From the latest Hello, which comes before any answer. Empty until then.
  const std::vector<BackendInfo>& backends() const { return backends_; }

 private:
  void take_hello(const Reply& reply);
  void deliver(Reply& reply);
  void fail_pending(const std::string& message);

  TransportFactory make_transport_;
  WorkerMachine machine_;
  std::vector<std::string> file_digests_;
  std::unique_ptr<Transport> transport_;
  bool has_hello_ = false;
  std::vector<BackendInfo> backends_;
  std::map<uint64_t, Handler> handlers_;
  uint64_t last_number_ = 0;
  /// The last request that the worker has finished, or that went with an earlier worker. It answers in order.
  uint64_t last_answered_ = 0;
};

}  // namespace spanlight::ui
