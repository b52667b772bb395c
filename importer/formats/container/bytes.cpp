#include "importer/formats/container/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "importer/formats/container/mapping.h"

namespace spanlight::formats {
namespace {

[[noreturn]] void fail_to_read(const std::string& path, int code) {
  if (code == ENOENT) fail("There is no file '", path, "'. Check its name and folder.");
  require(code != EACCES, "'", path,
          "' cannot be read, for lack of permission; allow it with `chmod`, or ask its owner for a copy.");
  fail("'", path, "' cannot be read: ", std::generic_category().message(code), ".");
}

}  // namespace

void explain_damage(const std::string& path, const Damaged& damage) {
  fail("'", path, "' is damaged: ", damage.what(), "; copy, download or save it again.");
}

Bytes Bytes::slice(uint64_t offset, uint64_t size) const { return {Cursor(view, offset).take(size), owner}; }

Bytes map_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail_to_read(path, errno);
  require(!S_ISDIR(status.st_mode), "'", path, "' is a folder; name a file in it.");
  require(S_ISREG(status.st_mode), "'", path, "' is a pipe or a device; save its content to a file first.");
  require(status.st_size > 0, "'", path, "' is empty; copy, download or save it again.");

  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_to_read(path, errno);
  const auto size = static_cast<size_t>(status.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int code = errno;
  close(descriptor);
  if (start == MAP_FAILED) fail_to_read(path, code);
  return {{static_cast<const char*>(start), size}, std::shared_ptr<void>(start, Unmapping{size})};
}

void release_pages(const Bytes& mapped_file) {
  madvise(const_cast<char*>(mapped_file.view.data()), mapped_file.view.size(), MADV_DONTNEED);
}

void require_memory(uint64_t bytes, std::string_view what) {
  const auto memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  require(bytes <= memory, "'", what, "' takes ", bytes >> 20, " MiB of memory, and this machine has ",
          memory >> 20, " MiB; use a larger machine or a smaller model.");
}

Cursor::Cursor(std::string_view bytes, uint64_t position) : bytes_(bytes) { take(position); }

std::string_view Cursor::take(uint64_t size) {
  if (size > remaining()) damaged("it ends in the middle of its data");
  position_ += size;
  return bytes_.substr(position_ - size, size);
}

uint64_t Cursor::number(uint64_t size) {
  const std::string_view digits = take(size);
  uint64_t value = 0;
  for (size_t index = size; index > 0; --index) value = value << 8 | static_cast<uint8_t>(digits[index - 1]);
  return value;
}

std::string_view Cursor::line() {
  const std::string_view text = take(bytes_.find('\n', position_) - position_);
  take(1);
  return text;
}

}  // namespace spanlight::formats
