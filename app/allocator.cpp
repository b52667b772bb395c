// Has `new` take small objects from mimalloc, in the window and in the worker.
//
// A large model is millions of small objects, which every pass walks in the order they were made. glibc's
// allocator scatters them over the holes that earlier ones left, and opening took twice as long. Large blocks
// stay with glibc, which hands them back at once and refuses one that the machine could never hold.
#include <mimalloc.h>

#include <cstdlib>
#include <new>

namespace {

constexpr size_t kLargestSmallObject = size_t{64} * 1024;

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
    std::free(memory);
  }
}

void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }
