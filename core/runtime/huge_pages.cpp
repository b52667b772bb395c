#include "core/runtime/huge_pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace spanlight {
namespace {

constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kHugePageBytes = int64_t{2} << 20U;
/// They are held twice while they move, so this bounds what a large model's peak of memory gains.
constexpr int64_t kMostBytes = 16 * kHugePageBytes;

int64_t rounded_up(int64_t bytes, int64_t unit) { return (bytes + unit - 1) / unit * unit; }

std::shared_ptr<std::byte> part_of(const std::shared_ptr<std::byte>& block, int64_t begin, int64_t end) {
  const auto release_whole_pages = [block, begin, end](std::byte*) {
    const int64_t page = sysconf(_SC_PAGESIZE);
    const int64_t first = rounded_up(begin, page);
    if (const int64_t bytes = (end / page * page) - first; bytes > 0)
      madvise(block.get() + first, bytes, MADV_DONTNEED);
  };
  return {block.get() + begin, release_whole_pages};
}

}  // namespace

void share_huge_pages(std::span<Tensor* const> tensors) {
  std::vector<std::pair<Tensor*, int64_t>> places;
  int64_t end = 0;
  for (Tensor* tensor : tensors) {
    if (!tensor->data || tensor->foreign) continue;
    const int64_t bytes = tensor->type.bytes();
    if (bytes >= kHugePageBytes || end + bytes > kMostBytes) continue;
    places.emplace_back(tensor, end);
    end += rounded_up(bytes, kCacheLineBytes);
  }
  if (end < kHugePageBytes) return;
  const auto block = Tensor::allocate({DType::UInt8, {rounded_up(end, kHugePageBytes)}, {}}).data;
  for (const auto& [tensor, offset] : places) {
    std::copy_n(tensor->data.get(), tensor->type.bytes(), block.get() + offset);
    tensor->data = part_of(block, offset, offset + tensor->type.bytes());
  }
  malloc_trim(0);  // The heap would keep the pages that they have left.
}

}  // namespace spanlight
