#include "core/support/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>
#include <tuple>
#include <utility>

#include "core/support/error.h"

namespace spanlight {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;
constexpr mode_t kNewFileMode = 0666;

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

/// Short whatever the target's name, which may already be the longest allowed.
std::string name_beside(const fs::path& target) {
  std::random_device random;
  return folder_of(target) / cat(".spanlight-", random(), random(), ".tmp");
}

std::string link_to(int descriptor) { return cat("/proc/self/fd/", descriptor); }

std::string_view advice_for(int code) {
  switch (code) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return " Free some space or choose another disk.";
    case ENOENT:
    case ENOTDIR:
      return " Create its folder first.";
    case EACCES:
    case EPERM:
    case EROFS:
      return " Choose a place that you may write to.";
    case EISDIR:
      return " Name a file in it.";
    default:
      return "";
  }
}

}  // namespace

std::string follow_links(const std::string& start) {
  fs::path path = start;
  std::error_code ignored;
  for (int link = 0; link < kMostLinks && fs::is_symlink(path, ignored); ++link) {
    if (fs::canonical(folder_of(path), ignored).string().starts_with("/proc/")) return {};
    path = folder_of(path) / fs::read_symlink(path, ignored);
  }
  return path;
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  require(!path_.empty(), "The name of the file to write is empty.");
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) fail_with(errno);
  if (!exists || S_ISREG(status.st_mode)) target_ = follow_links(path_);
  if (target_.empty()) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC | (S_ISREG(status.st_mode) ? O_APPEND : 0));
    if (descriptor_ < 0) fail_with(errno);
    return;
  }
  // A rename would get around the protection of a read-only file.
  if (exists && access(target_.c_str(), W_OK) != 0) fail_with(errno);
  create_temporary();
  if (!exists) return;
  // Not every user may give a file away, and not every file system has permissions.
  std::ignore = fchown(descriptor_, status.st_uid, status.st_gid);
  std::ignore = fchmod(descriptor_, status.st_mode & ACCESSPERMS);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::create_temporary() {
  // A file without a name vanishes even when the process is killed. Naming it later takes /proc.
  if (access("/proc/self/fd", F_OK) == 0) {
    descriptor_ = open(folder_of(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
    if (descriptor_ >= 0) return;
  }
  std::string name = name_beside(target_);
  descriptor_ = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kNewFileMode);
  if (descriptor_ < 0) fail_with(errno);
  temporary_ = std::move(name);
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with(errno);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void AtomicFile::commit() {
  if (target_.empty()) return;
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail_with(errno);
  if (temporary_.empty()) {
    std::string name = name_beside(target_);
    if (linkat(AT_FDCWD, link_to(descriptor_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail_with(errno);
    temporary_ = std::move(name);
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail_with(errno);
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with(errno);
  temporary_.clear();
  // Makes the rename itself durable. The content is whole either way.
  const int folder = open(folder_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

void AtomicFile::fail_with(int code) const {
  fail("'", path_, "' cannot be written: ", std::generic_category().message(code), ".", advice_for(code));
}

void write_file(const std::string& path, std::string_view content) {
  AtomicFile file(path);
  file.write(content);
  file.commit();
}

}  // namespace spanlight
