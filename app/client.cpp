#include "app/client.h"

#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <thread>

#include "app/progress_printer.h"

namespace spanlight {

void exit_on_hang_up(int descriptor, std::function<void()> clean_up) {
  std::thread([descriptor, last_step = std::move(clean_up)] {
    pollfd watched{.fd = descriptor, .events = POLLRDHUP};
    while (poll(&watched, 1, -1) < 0) {
    }
    if (last_step) last_step();
    _exit(0);
  }).detach();
}

bool has_python_client() {
  constexpr const char* kVariable = "SPANLIGHT_CLIENT";
  static const bool has_one = std::getenv(kVariable) != nullptr && unsetenv(kVariable) == 0;
  return has_one;
}

std::function<void(const std::string&, int64_t, int64_t)> client_progress() {
  if (!has_python_client()) return {};
  // Kernels compile on several threads, each of which reports.
  return [printer = std::make_shared<ProgressPrinter>(), mutex = std::make_shared<std::mutex>()](
             const std::string& activity, int64_t done, int64_t total) {
    const std::scoped_lock lock(*mutex);
    printer->show({activity, done, total});
  };
}

}  // namespace spanlight
