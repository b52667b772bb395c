#include "app/descriptor.h"

#include <unistd.h>

#include <algorithm>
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

std::string LineReader::next_bytes(size_t most) {
  constexpr size_t kMostAtOnce = size_t{1} << 16U;
  if (!pending_.empty()) {
    std::string bytes = pending_.substr(0, most);
    pending_.erase(0, bytes.size());
    return bytes;
  }
  std::string bytes(std::min(most, kMostAtOnce), '\0');
  ssize_t count = read(descriptor_, bytes.data(), bytes.size());
  while (count < 0 && errno == EINTR) count = read(descriptor_, bytes.data(), bytes.size());
  bytes.resize(std::max<ssize_t>(count, 0));
  return bytes;
}

}  // namespace spanlight
