// Writes a file so that a crash or a full disk leaves either all of the new content or the old.
#pragma once

#include <string>
#include <string_view>

namespace spanlight {

/// Fills a temporary file beside the target, which `commit` then replaces. The target keeps its permissions,
/// and a symbolic link stays one. A device or a pipe, such as /dev/stdout, is written directly.
/// Every failure throws an `Error` that names the path and the cause.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Discards what was not committed.
  ~AtomicFile();

  /// Unbuffered, so give it large pieces.
  void write(std::string_view bytes);
  void commit();

 private:
  void create_temporary();
  [[noreturn]] void fail_with(int code) const;

  std::string path_;
  /// The file that is replaced, with links followed. Empty where the path is written directly.
  std::string target_;
  /// Empty while the temporary file has no name.
  std::string temporary_;
  int descriptor_ = -1;
};

void write_file(const std::string& path, std::string_view content);

/// Where a chain of links ends, whether or not a file is there. Empty where it leads through /proc, as
/// /dev/stdout does: such a link stands for an open file, which a rename would not reach.
std::string follow_links(const std::string& start);

}  // namespace spanlight
