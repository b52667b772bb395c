#include "importer/formats/container/mapping.h"

#include <sys/mman.h>

#include <algorithm>

namespace spanlight::formats {

void Unmapping::operator()(void* start) const { munmap(start, size); }

void release_pages_if_mapped(const Bytes& part) {
  // A read maps the pages around it too, up to a huge page of them.
  constexpr size_t kHugePage = size_t{2} << 20U;
  const auto* mapping = std::get_deleter<Unmapping>(part.owner);
  if (mapping == nullptr) return;
  const auto* file = static_cast<const char*>(part.owner.get());
  const auto offset = static_cast<size_t>(part.view.data() - file);
  const size_t first = (offset - std::min(offset, kHugePage)) / kHugePage * kHugePage;
  const size_t end = std::min(offset + part.view.size() + kHugePage, mapping->size);
  release_pages({{file + first, end - first}, {}});
}

}  // namespace spanlight::formats
