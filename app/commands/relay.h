// Stands between the window and a worker on another machine, so that the window knows only its own paths.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "app/remote/remote_worker.h"

namespace spanlight {

/// It connects for the first request, and again for the first after the worker has gone.
class Relay {
 public:
  /// `descriptor` leads to the window. `report` gets the progress of logging in and copying.
  Relay(WorkerMachine machine, int descriptor, std::function<void(const Progress&)> report)
      : machine_(std::move(machine)), descriptor_(descriptor), report_(std::move(report)) {}

  /// Passes on all of the worker's replies. Where it throws, the request has had no answer.
  void forward(Request request);

 private:
  void exchange(Request request);
  /// Passes on the progress, and gives the line that follows it.
  std::string await_answer();

  WorkerMachine machine_;
  int descriptor_;
  std::function<void(const Progress&)> report_;
  std::optional<RemoteWorker> worker_;
  bool is_answer_due_ = false;
};

}  // namespace spanlight
