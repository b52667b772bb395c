#include "importer/formats/container/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "core/ir/tensor.h"
#include "importer/limits.h"

namespace spanlight::formats {
namespace {

/// A 32-bit field with this value continues in the zip64 records.
constexpr uint64_t kOverflow = 0xFFFFFFFF;
constexpr uint64_t kEndRecordSize = 22;
constexpr uint64_t kLongestComment = 0xFFFF;
constexpr uint64_t kLocatorSize = 20;

struct Directory {
  uint64_t entries = 0;
  uint64_t offset = 0;
};

/// The end that is found in a truncated archive may be that of another within it, which leads nowhere.
[[noreturn]] void cut_short() { damaged("it is a zip archive that was cut short"); }

Cursor record_at(std::string_view file, uint64_t offset, std::string_view signature) {
  if (offset > file.size() || !file.substr(offset).starts_with(signature)) cut_short();
  return Cursor(file, offset);
}

Directory find_directory(std::string_view file) {
  const size_t tail = file.size() - std::min<size_t>(file.size(), kEndRecordSize + kLongestComment);
  const size_t found = file.substr(tail).rfind("PK\5\6");
  if (found == std::string_view::npos || tail + found + kEndRecordSize > file.size()) cut_short();
  const size_t end = tail + found;
  if (end < kLocatorSize || file.substr(end - kLocatorSize, 4) != "PK\6\7") {
    return {Cursor(file, end + 10).number(2), Cursor(file, end + 16).number(4)};
  }
  Cursor record = record_at(file, Cursor(file, end - kLocatorSize + 8).number(8), "PK\6\6");
  record.take(32);
  const uint64_t entries = record.number(8);
  record.take(8);
  return {entries, record.number(8)};
}

std::string_view last_segment(std::string_view name) { return name.substr(name.rfind('/') + 1); }

/// A folder's own entry, or what macOS or Windows added when it was zipped again.
bool is_litter(std::string_view name) {
  const std::string_view leaf = last_segment(name);
  return leaf.empty() || leaf.starts_with("._") || leaf == ".DS_Store" || leaf == "Thumbs.db" ||
         leaf == "desktop.ini" || name.starts_with("__MACOSX/");
}

std::string_view zip64_field(Cursor extras) {
  while (extras.remaining() >= 4) {
    const uint64_t tag = extras.number(2);
    const std::string_view field = extras.take(extras.number(2));
    if (tag == 1) return field;
  }
  return {};
}

uint64_t data_offset(std::string_view file, uint64_t header_offset) {
  Cursor header(file, header_offset);
  if (!header.take(26).starts_with("PK\3\4")) damaged("a member is not where the zip directory says");
  const uint64_t name_size = header.number(2);
  const uint64_t extras_size = header.number(2);
  return header.position() + name_size + extras_size;
}

}  // namespace

class ZipArchive::Inflater {
 public:
  using File = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

  explicit Inflater(Bytes file) : file_(std::move(file)) {}

  File open_member(const Member& member) {
    if (!archive_) open();
    File stream(zip_fopen_index(archive_.get(), member.index, 0), &zip_fclose);
    if (!stream) damaged("'", member.name, "' cannot be unpacked (", zip_strerror(archive_.get()), ")");
    return stream;
  }

  Bytes inflate(const Member& member) {
    const std::scoped_lock lock(mutex_);
    std::weak_ptr<std::byte>& known = in_use_[member.index];
    std::shared_ptr<std::byte> content = known.lock();
    if (!content) known = content = unpack(member);
    return {{reinterpret_cast<const char*>(content.get()), member.size}, content};
  }

 private:
  std::shared_ptr<std::byte> unpack(const Member& member) {
    require_memory(member.size, member.name);
    const File stream = open_member(member);
    // Aligned, so that a weight needs no second copy. Reading on past the end makes libzip test the checksum.
    const uint64_t room = member.size + 1;
    std::shared_ptr<std::byte> content = Tensor::allocate({DType::UInt8, {static_cast<int64_t>(room)}}).data;
    uint64_t filled = 0;
    for (zip_int64_t count = 1; count > 0 && filled < room; filled += static_cast<uint64_t>(count)) {
      count = zip_fread(stream.get(), content.get() + filled, room - filled);
      if (count < 0)
        damaged("'", member.name, "' cannot be unpacked (", zip_file_strerror(stream.get()), ")");
    }
    if (filled != member.size) damaged("'", member.name, "' unpacks to the wrong size");
    return content;
  }

  void open() {
    zip_source_t* source = zip_source_buffer_create(file_.view.data(), file_.view.size(), 0, nullptr);
    archive_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (archive_) return;
    zip_source_free(source);
    damaged("its zip directory is inconsistent");
  }

  Bytes file_;
  std::mutex mutex_;
  /// By index, so that the views of one storage share one unpacked copy.
  std::unordered_map<uint64_t, std::weak_ptr<std::byte>> in_use_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, &zip_discard};
};

/// One compressed member, and how far it has been unpacked.
class ZipArchive::Stream {
 public:
  Stream(const Bytes& file, Member member) : file_(file), inflater_(file), member_(std::move(member)) {}

  void read(uint64_t offset, std::span<std::byte> piece) {
    constexpr uint64_t kMostSkipped = uint64_t{1} << 20;
    if (!stream_ || offset < position_) {
      stream_ = inflater_.open_member(member_);
      position_ = 0;
    }
    std::vector<std::byte> skipped(std::min(offset - position_, kMostSkipped));
    while (position_ < offset) fill(std::span(skipped).first(std::min(offset - position_, kMostSkipped)));
    fill(piece);
    // Reading on past the end makes libzip test the checksum.
    if (std::byte beyond{}; position_ == member_.size && zip_fread(stream_.get(), &beyond, 1) != 0) give_up();
  }

 private:
  void fill(std::span<std::byte> piece) {
    while (!piece.empty()) {
      const zip_int64_t count = zip_fread(stream_.get(), piece.data(), piece.size());
      if (count <= 0) give_up();
      position_ += count;
      piece = piece.subspan(count);
    }
    release_pages(file_);
  }

  [[noreturn]] void give_up() {
    stream_.reset();
    damaged("'", member_.name, "' cannot be unpacked");
  }

  Bytes file_;
  Inflater inflater_;
  Member member_;
  Inflater::File stream_{nullptr, &zip_fclose};
  uint64_t position_ = 0;
};

PieceReader pieces_of(Bytes bytes, Bytes mapped_file) {
  return [source = std::move(bytes), file = std::move(mapped_file)](uint64_t offset,
                                                                    std::span<std::byte> piece) {
    std::ranges::copy(std::as_bytes(std::span(source.slice(offset, piece.size()).view)), piece.begin());
    release_pages(file);
  };
}

ZipArchive::Member ZipArchive::read_entry(Cursor& directory) {
  if (!directory.take(8).starts_with("PK\1\2")) damaged("its zip directory is inconsistent");
  Member member;
  const bool encrypted = (directory.number(2) & 1) != 0;
  member.stored = directory.number(2) == ZIP_CM_STORE && !encrypted;
  directory.take(8);  // Time and checksum.
  member.packed_size = directory.number(4);
  member.size = directory.number(4);
  const uint64_t name_size = directory.number(2);
  const uint64_t extras_size = directory.number(2);
  const uint64_t comment_size = directory.number(2);
  directory.take(8);  // Disk and permissions.
  member.header_offset = directory.number(4);
  member.name = directory.take(name_size);
  // Some of Windows's tools write their own separator.
  std::ranges::replace(member.name, '\\', '/');
  Cursor wide(zip64_field(Cursor(directory.take(extras_size))));
  directory.take(comment_size);
  for (uint64_t* field : {&member.size, &member.packed_size, &member.header_offset}) {
    if (*field == kOverflow) *field = wide.number(8);
  }
  return member;
}

/// PyTorch puts one folder around everything, and zipping it again may add more or take that away.
std::string ZipArchive::content_folder(const std::vector<Member>& members) {
  std::optional<std::string_view> outermost;
  for (const Member& member : members) {
    const std::string_view leaf = last_segment(member.name);
    if (leaf != "archive_format" && leaf != "serialized_exported_program.json" && leaf != "data.pkl")
      continue;
    const std::string_view folder(member.name.data(), member.name.size() - leaf.size());
    if (!outermost || folder.size() < outermost->size()) outermost = folder;
  }
  if (outermost) return std::string(*outermost);
  const std::string first = members.empty() ? "" : members[0].name.substr(0, members[0].name.find('/') + 1);
  const auto is_within = [&first](const Member& member) { return member.name.starts_with(first); };
  return std::ranges::all_of(members, is_within) ? first : "";
}

ZipArchive::ZipArchive(Bytes file) : file_(std::move(file)), inflater_(std::make_shared<Inflater>(file_)) {
  const Directory directory = find_directory(file_.view);
  Cursor cursor = record_at(file_.view, directory.offset, directory.entries > 0 ? "PK\1\2" : "");
  std::vector<Member> members;
  uint64_t unpacked = 0;
  for (uint64_t index = 0; index < directory.entries; ++index) {
    Member member = read_entry(cursor);
    member.index = index;
    const uint64_t size = file_.view.size();
    if (member.header_offset > size ||
        (member.stored ? member.size : member.packed_size) > size - member.header_offset) {
      damaged("'", member.name, "' reaches past the end of the file");
    }
    if (!member.stored) {
      limits::kUnpackedBytes.check(member.size);
      limits::kUnpackedBytes.check(unpacked += member.size);
    }
    if (!is_litter(member.name)) members.push_back(std::move(member));
  }

  const std::string folder = content_folder(members);
  for (Member& member : members) {
    if (!member.name.starts_with(folder)) continue;
    member.name.erase(0, folder.size());
    if (members_.emplace(member.name, member).second) names_.push_back(member.name);
  }
}

const ZipArchive::Member& ZipArchive::find(const std::string& name) const {
  const auto found = members_.find(name);
  if (found == members_.end()) damaged("it lacks its part '", name, "'");
  return found->second;
}

LazyBytes ZipArchive::member(const std::string& name) const {
  const Member& entry = find(name);
  return {name, entry.size, [entry, file = file_, inflater = inflater_] {
            if (!entry.stored) return inflater->inflate(entry);
            return file.slice(data_offset(file.view, entry.header_offset), entry.size);
          }};
}

Bytes ZipArchive::read(const std::string& name) const {
  constexpr uint64_t kLarge = uint64_t{64} << 20;
  const Member& entry = find(name);
  if (!entry.stored && entry.size > kLarge) {
    limits::kUnpackedPartBytes.check(entry.size);
    limits::kPackingRatio.check(entry.size / (entry.packed_size + 1));
  }
  return member(name).fetch();
}

PieceReader ZipArchive::pieces(const std::string& name) const {
  const Member& entry = find(name);
  if (entry.stored) return pieces_of(member(name).fetch(), file_);
  return std::bind_front(&Stream::read, std::make_shared<Stream>(file_, entry));
}

std::string ZipArchive::setting(const std::string& name) const {
  constexpr size_t kLongest = 32;
  if (!contains(name)) return "";
  const Bytes content = read(name);
  return std::string(content.view.substr(0, std::min(content.view.find_first_of(" \r\n"), kLongest)));
}

}  // namespace spanlight::formats
