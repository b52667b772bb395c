// The requests that the worker has yet to answer, and the progress of the one that it is at.
#pragma once

#include <QObject>
#include <QPointer>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "ui/state/feedback.h"
#include "ui/worker/worker_client.h"

namespace spanlight::ui {

/// How the window speaks of a request to the worker.
struct Job {
  /// Names the work until the worker says more: `Verifying`.
  std::string activity;
  /// Completes "Could not ..." in the banner. Where it is empty, the asker shows the failure itself.
  std::string action;
  /// A long job compiles or runs the model. It holds up the next such command, and a change kills it.
  bool is_long = false;
};

template <typename Asked>
using OnAnswer = std::function<void(typename Asked::Answer)>;
/// Gets the worker's sentence, or an empty one where the job was cancelled.
using OnFailure = std::function<void(const std::string& reason)>;

class Jobs final : public QObject {
  Q_OBJECT

 public:
  /// Tested before a request is sent and again when its answer comes. Its failure takes the answer's place.
  using Precondition = std::function<std::optional<Failure>()>;

  Jobs(TransportFactory make_transport, Feedback& feedback);

  /// Exactly one of `on_answer` and `on_failure` is called later, if `asker` still lives.
  template <typename Asked>
  void ask(Asked request, Job job, const QObject* asker, OnAnswer<Asked> on_answer, OnFailure on_failure = {},
           Precondition precondition = {}) {
    const auto take = [proceed = std::move(on_answer)](AnyReply& reply) {
      auto* answer = std::get_if<typename Asked::Answer>(&reply);
      if (answer != nullptr) proceed(std::move(*answer));
      return answer != nullptr;
    };
    send(std::move(request), asker, {std::move(job), take, std::move(on_failure), std::move(precondition)});
  }

  void start_worker() { worker_.start(); }
  /// Cancels every job to make way for another. A worker that is spared keeps its caches.
  void cancel_all(bool ends_worker);
  /// Cancels every job at the user's word, and ends the worker.
  void stop();
  /// Where that is another machine, it cancels every job and ends the worker.
  void move_to(const WorkerMachine& machine);
  void expect_files(std::vector<std::string> digests) { worker_.expect_files(std::move(digests)); }

  /// Where requests go.
  const WorkerMachine& machine() const { return worker_.machine(); }
  bool has_worker() const { return worker_.has_worker(); }
  /// Null while the worker is idle.
  const Progress* activity() const { return worker_.is_busy() ? &activity_ : nullptr; }
  bool has_long_job() const;
  /// What the worker was built with. It is known before any answer is.
  const std::vector<BackendInfo>& backends() const { return worker_.backends(); }

 signals:
  void activity_changed();
  /// A job has been answered, or has failed.
  void finished();
  void stopped();
  void machine_changed();

 private:
  struct Pending {
    Job job;
    /// False for a reply that is not the request's answer.
    std::function<bool(AnyReply&)> take;
    OnFailure on_failure;
    Precondition precondition;
    QPointer<const QObject> asker;
  };

  void send(AnyRequest request, const QObject* asker, Pending pending);
  void take_reply(uint64_t number, AnyReply& reply);

  WorkerClient worker_;
  Feedback& feedback_;
  Progress activity_;
  /// In the order that the worker takes them.
  std::map<uint64_t, Pending> pending_;
  uint64_t last_number_ = 0;
};

}  // namespace spanlight::ui
