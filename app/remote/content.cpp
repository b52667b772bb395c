#include "app/remote/content.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "core/support/error.h"

namespace spanlight {

void read_in_pieces(const std::string& path, int64_t bytes,
                    const std::function<void(std::string_view)>& take) {
  constexpr int64_t kPieceBytes = int64_t{1} << 20U;
  std::ifstream file(path, std::ios::binary);
  if (!file.is_open()) fail("'", path, "' cannot be read: ", std::strerror(errno), '.');
  std::string piece;
  for (int64_t left = bytes; left > 0; left -= std::ssize(piece)) {
    piece.resize(std::min(left, kPieceBytes));
    require(file.read(piece.data(), std::ssize(piece)).good(), "'", path,
            "' changed while it was being read; try again once it is complete.");
    take(piece);
  }
}

ContentHash::ContentHash() : hash_(std::make_unique<llvm::BLAKE3>()) {}
ContentHash::~ContentHash() = default;

void ContentHash::add(std::string_view bytes) { hash_->update(llvm::StringRef(bytes)); }

std::string ContentHash::digest() {
  constexpr size_t kDigestBytes = 16;
  return llvm::toHex(hash_->final<kDigestBytes>(), /*LowerCase=*/true);
}

}  // namespace spanlight
