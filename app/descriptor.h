// Reads lines from, and writes text to, a file descriptor that someone else owns.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace spanlight {

/// False where the text could not all be written.
bool write_all(int descriptor, std::string_view text);

class LineReader {
 public:
  explicit LineReader(int descriptor) : descriptor_(descriptor) {}
  /// Waits for a line, and gives it without its end. Nothing once the other side has closed.
  std::optional<std::string> next();
  /// Waits for some bytes, whatever they are. Empty once the other side has closed.
  std::string next_bytes(size_t most);

 private:
  int descriptor_;
  std::string pending_;
};

}  // namespace spanlight
