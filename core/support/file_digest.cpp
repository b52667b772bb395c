#include "core/support/file_digest.h"

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "core/support/text.h"

namespace spanlight {

std::string file_digest(const std::string& path) {
  constexpr int64_t kTailBytes = int64_t{1} << 20U;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const int64_t size = file.tellg();
  if (size < 0) return {};
  std::string tail(std::min(size, kTailBytes), '\0');
  if (!file.seekg(size - std::ssize(tail)).read(tail.data(), std::ssize(tail))) return {};
  // FNV-1a. Workspaces keep it, and `std::hash` may differ from build to build.
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : tail) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return cat(size, '-', hash);
}

}  // namespace spanlight
