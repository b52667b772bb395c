#include "importer/formats/container/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <mutex>
#include <utility>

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

Directory find_directory(std::string_view file) {
  const size_t tail = file.size() - std::min<size_t>(file.size(), kEndRecordSize + kLongestComment);
  const size_t found = file.substr(tail).rfind("PK\5\6");
  if (found == std::string_view::npos) damaged("it is a zip archive that was cut short");
  const size_t end = tail + found;
  if (end < kLocatorSize || file.substr(end - kLocatorSize, 4) != "PK\6\7") {
    return {Cursor(file, end + 10).number(2), Cursor(file, end + 16).number(4)};
  }
  Cursor record(file, Cursor(file, end - kLocatorSize + 8).number(8));
  if (!record.take(32).starts_with("PK\6\6")) damaged("its zip64 directory is not where it should be");
  const uint64_t entries = record.number(8);
  record.take(8);
  return {entries, record.number(8)};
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
  explicit Inflater(Bytes file) : file_(std::move(file)) {}

  Bytes inflate(const Member& member) {
    const std::scoped_lock lock(mutex_);
    if (!archive_) open();
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(
        zip_fopen_index(archive_.get(), member.index, 0), &zip_fclose);
    if (!stream) damaged("'", member.name, "' cannot be unpacked (", zip_strerror(archive_.get()), ")");
    // The buffer grows with what really comes out, since the directory's size may be absurd.
    auto content = std::make_shared<std::string>();
    for (zip_int64_t count = 1; count > 0 && content->size() <= member.size;) {
      const size_t filled = content->size();
      content->resize(filled + std::min<uint64_t>(member.size - filled, std::max<size_t>(filled, 1 << 16)) +
                      1);
      count = zip_fread(stream.get(), content->data() + filled, content->size() - filled);
      if (count < 0)
        damaged("'", member.name, "' cannot be unpacked (", zip_file_strerror(stream.get()), ")");
      content->resize(filled + static_cast<size_t>(count));
    }
    if (content->size() != member.size) damaged("'", member.name, "' unpacks to the wrong size");
    return {*content, content};
  }

 private:
  void open() {
    zip_source_t* source = zip_source_buffer_create(file_.view.data(), file_.view.size(), 0, nullptr);
    archive_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (archive_) return;
    zip_source_free(source);
    damaged("its zip directory is inconsistent");
  }

  Bytes file_;
  std::mutex mutex_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, &zip_discard};
};

ZipArchive::Member ZipArchive::read_entry(Cursor& directory) {
  if (!directory.take(8).starts_with("PK\1\2")) damaged("its zip directory is not where it should be");
  Member member;
  const bool encrypted = (directory.number(2) & 1) != 0;
  member.stored = directory.number(2) == ZIP_CM_STORE && !encrypted;
  directory.take(8);  // Time and checksum.
  uint64_t packed_size = directory.number(4);
  member.size = directory.number(4);
  const uint64_t name_size = directory.number(2);
  const uint64_t extras_size = directory.number(2);
  const uint64_t comment_size = directory.number(2);
  directory.take(8);  // Disk and permissions.
  member.header_offset = directory.number(4);
  member.name = directory.take(name_size);
  Cursor wide(zip64_field(Cursor(directory.take(extras_size))));
  directory.take(comment_size);
  for (uint64_t* field : {&member.size, &packed_size, &member.header_offset}) {
    if (*field == kOverflow) *field = wide.number(8);
  }
  return member;
}

ZipArchive::ZipArchive(Bytes file) : file_(std::move(file)), inflater_(std::make_shared<Inflater>(file_)) {
  const Directory directory = find_directory(file_.view);
  Cursor cursor(file_.view, directory.offset);
  std::vector<Member> members;
  for (uint64_t index = 0; index < directory.entries; ++index) {
    Member member = read_entry(cursor);
    member.index = index;
    const uint64_t size = file_.view.size();
    if (member.header_offset > size || (member.stored && member.size > size - member.header_offset)) {
      damaged("'", member.name, "' reaches past the end of the file");
    }
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
  }

  std::string folder = members.empty() ? "" : members[0].name.substr(0, members[0].name.find('/') + 1);
  if (!std::ranges::all_of(members, [&](const Member& member) { return member.name.starts_with(folder); })) {
    folder.clear();
  }
  for (Member& member : members) {
    member.name.erase(0, folder.size());
    if (members_.emplace(member.name, member).second) names_.push_back(member.name);
  }
}

LazyBytes ZipArchive::member(const std::string& name) const {
  const auto found = members_.find(name);
  if (found == members_.end()) damaged("it lacks its part '", name, "'");
  const Member& entry = found->second;
  return {name, entry.size, [entry, file = file_, inflater = inflater_] {
            if (!entry.stored) return inflater->inflate(entry);
            return file.slice(data_offset(file.view, entry.header_offset), entry.size);
          }};
}

}  // namespace spanlight::formats
