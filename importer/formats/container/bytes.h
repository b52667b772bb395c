// Read-only bytes of a file, and a cursor that never leaves them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/support/error.h"

namespace spanlight::formats {

/// A file that contradicts itself. The message is a clause, which `explain_damage` makes a sentence.
class Damaged : public Error {
 public:
  using Error::Error;
};

template <typename... Parts>
[[noreturn]] void damaged(const Parts&... parts) {
  throw Damaged(cat(parts...));
}

[[noreturn]] void explain_damage(const std::string& path, const Damaged& damage);

/// A view that keeps its memory alive.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;

  /// Throws where the range does not lie within these bytes.
  Bytes slice(uint64_t offset, uint64_t size) const;
};

/// Maps a file without reading it. Throws where there is no such file, or it is empty.
Bytes map_file(const std::string& path);

/// Takes the pages that were read of a mapped file out of this process's memory. They come back when they are
/// read again.
void release_pages(const Bytes& mapped_file);

/// Throws where `what` takes more bytes than this machine has memory, which allocating would not tell.
void require_memory(uint64_t bytes, std::string_view what);

class Cursor {
 public:
  explicit Cursor(std::string_view bytes, uint64_t position = 0);

  std::string_view take(uint64_t size);
  /// A little-endian number of `size` bytes.
  uint64_t number(uint64_t size);
  /// The text up to the next newline, which is passed over.
  std::string_view line();
  uint64_t position() const { return position_; }
  uint64_t remaining() const { return bytes_.size() - position_; }

 private:
  std::string_view bytes_;
  uint64_t position_ = 0;
};

}  // namespace spanlight::formats
