// Says how to reach a worker, free of Qt.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace spanlight::ui {

class Transport;

/// Each call connects to a new worker.
using TransportFactory = std::function<std::unique_ptr<Transport>()>;

/// Starts the `spanlight-worker` at this path, as a child process.
TransportFactory local_worker(std::string path);

}  // namespace spanlight::ui
