// Reads a file piece by piece, and names it by all of its content.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace llvm {
class BLAKE3;
}

namespace spanlight {

/// Hands over the first `bytes` of the file in order. Throws where it has fewer, or cannot be read.
void read_in_pieces(const std::string& path, int64_t bytes,
                    const std::function<void(std::string_view)>& take);

class ContentHash {
 public:
  ContentHash();
  ~ContentHash();

  void add(std::string_view bytes);
  /// 32 hexadecimal digits.
  std::string digest();

 private:
  std::unique_ptr<llvm::BLAKE3> hash_;
};

}  // namespace spanlight
