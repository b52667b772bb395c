#include "app/python/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/support/error.h"

namespace spanlight {

Tensor SharedMemory::at(int64_t offset, TensorType type) {
  const int64_t end = offset + std::max<int64_t>(type.bytes(), 1);
  if (end > mapped_bytes_) map_at_least(end);
  return {std::move(type), {mapping_, mapping_.get() + offset}, {}};
}

void SharedMemory::map_at_least(int64_t bytes) {
  // Unlike a page that is missing when it is touched, this fails with an error.
  const int error = posix_fallocate(descriptor_, 0, bytes);
  void* start =
      error == 0 ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0) : MAP_FAILED;
  if (start == MAP_FAILED) {
    fail("The ", bytes >> 20U, " MB of this call's inputs and outputs cannot be shared: ",
         std::strerror(error == 0 ? errno : error), '.');
  }
  mapping_ = {static_cast<std::byte*>(start), [bytes](std::byte* mapped) { munmap(mapped, bytes); }};
  mapped_bytes_ = bytes;
}

}  // namespace spanlight
