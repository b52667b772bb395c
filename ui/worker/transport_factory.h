// Says how to reach a worker, free of Qt.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/options/worker_machine.h"

namespace spanlight::ui {

class Transport;

/// Each call connects to a new worker on that machine.
using TransportFactory = std::function<std::unique_ptr<Transport>(const WorkerMachine&)>;

/// Starts the `spanlight-worker` at this path, as a child process. For another machine, that relays the
/// requests and carries the files.
TransportFactory local_worker(std::string path);

}  // namespace spanlight::ui
