// Finds the members of a zip archive in place, so that stored ones are mapped and never copied.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "importer/formats/container/bytes.h"

namespace spanlight::formats {

/// Bytes whose size is known before they are fetched.
struct LazyBytes {
  /// Unique within a model file.
  std::string name;
  uint64_t size = 0;
  std::function<Bytes()> fetch;
};

/// Fills `piece` with the bytes from `offset` on. Throws where there are not so many.
using PieceReader = std::function<void(uint64_t offset, std::span<std::byte> piece)>;

/// For bytes that lie in `mapped_file`, whose pages it does not keep in memory.
PieceReader pieces_of(Bytes bytes, Bytes mapped_file);

/// libzip does not tell where a member lies, so it only inflates, and the directory is read here.
class ZipArchive {
 public:
  static bool recognises(std::string_view bytes) {
    return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
  }
  explicit ZipArchive(Bytes file);

  /// In the archive's order, and without the folders around the content and the litter of file managers.
  const std::vector<std::string>& names() const { return names_; }
  bool contains(const std::string& name) const { return members_.contains(name); }
  /// Both throw where there is no such member. `read` is for the parts that describe a model, and refuses
  /// one that would unpack to far more than they ever do.
  LazyBytes member(const std::string& name) const;
  Bytes read(const std::string& name) const;
  /// For an archive that is a mapped file, and a member too large to hold. To go back in a compressed one is
  /// to unpack it from its start.
  PieceReader pieces(const std::string& name) const;
  /// A member of one word, such as `byteorder`. Empty where it is absent.
  std::string setting(const std::string& name) const;

 private:
  struct Member {
    std::string name;
    uint64_t index = 0;
    uint64_t header_offset = 0;
    uint64_t size = 0;
    uint64_t packed_size = 0;
    bool stored = true;
  };
  class Inflater;
  class Stream;

  static Member read_entry(Cursor& directory);
  static std::string content_folder(const std::vector<Member>& members);
  const Member& find(const std::string& name) const;

  Bytes file_;
  std::shared_ptr<Inflater> inflater_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, Member> members_;
};

}  // namespace spanlight::formats
