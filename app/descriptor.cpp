#include "app/descriptor.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace spanlight {

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(descriptor, text.data(), text.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) text.remove_prefix(count);
  }
  return true;
}

std::optional<std::string> LineReader::next() {
  while (pending_.find('\n') == std::string::npos) {
    std::array<char, 4096> buffer{};
    const ssize_t count = read(descriptor_, buffer.data(), buffer.size());
    if (count > 0) {
      pending_.append(buffer.data(), count);
    } else if (count == 0 || errno != EINTR) {
      return pending_.empty() ? std::nullopt : std::optional(std::exchange(pending_, {}));
    }
  }
  std::string line = pending_.substr(0, pending_.find('\n'));
  pending_.erase(0, line.size() + 1);
  return line;
}

}  // namespace spanlight
