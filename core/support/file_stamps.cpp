#include "core/support/file_stamps.h"

#include <sys/stat.h>

namespace spanlight {
namespace {

int64_t nanoseconds(const timespec& time) {
  // Unsigned, since a file may bear any date.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

}  // namespace

bool FileStamp::operator==(const FileStamp& other) const {
  const bool is_status_explained = status_changed_ns == other.status_changed_ns || status != other.status;
  return device == other.device && inode == other.inode && size == other.size &&
         modified_ns == other.modified_ns && is_status_explained;
}

FileStamp file_stamp(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return {status.st_dev,
          status.st_ino,
          status.st_size,
          nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim),
          {status.st_mode, status.st_uid, status.st_gid, status.st_nlink}};
}

FileStamps file_stamps(const std::vector<NamedFile>& files) {
  FileStamps stamps;
  for (const NamedFile& file : files) stamps[file.path] = file_stamp(file.path);
  return stamps;
}

FileStamps changed_since(const FileStamps& stamps) {
  FileStamps changed;
  for (const auto& [path, stamp] : stamps) {
    if (const FileStamp now = file_stamp(path); now != stamp) changed[path] = now;
  }
  return changed;
}

}  // namespace spanlight
