// Has `new` take small objects from mimalloc, in the window and in the worker.
//
// A large model is millions of small objects, which every pass walks in the order they were made. glibc's
// allocator scatters them over the holes that earlier ones left, and opening took twice as long. Large blocks
// stay with glibc, which refuses one that the machine could never hold.
#include <malloc.h>
#include <mimalloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace {

constexpr size_t kLargestSmallObject = size_t{64} * 1024;
constexpr size_t kLeastReleasedBlock = size_t{1} << 20U;

/// glibc keeps a freed block of up to 32 MB for later ones, and the small objects could never use it.
void release_pages_of(void* block) {
  size_t bytes = malloc_usable_size(block);
  if (bytes < kLeastReleasedBlock) return;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, block, bytes) != nullptr) madvise(block, bytes / page * page, MADV_DONTNEED);
}

}  // namespace

// The library's forms for arrays and without exceptions call these.
void* operator new(size_t bytes) {
  void* memory = bytes <= kLargestSmallObject ? mi_malloc(bytes) : std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  if (mi_is_in_heap_region(memory)) {
    mi_free(memory);
  } else {
    release_pages_of(memory);
    std::free(memory);
  }
}

void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }
