#include "app/remote/file_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <random>
#include <set>

#include "app/install_paths.h"
#include "app/remote/content.h"
#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "core/support/file_stamps.h"

namespace spanlight {
namespace {

namespace fs = std::filesystem;

constexpr size_t kKeptWorkers = 3;
constexpr int kMostTriesToHold = 10;
/// Not every shared disk has locks, so a folder is taken for abandoned only once it is this old too.
constexpr auto kAbandonedAfter = std::chrono::hours(24);

std::string variable_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path cache_folder() {
  fs::path cache = variable_text("SPANLIGHT_CACHE");
  if (cache.empty()) {
    const std::string all = variable_text("XDG_CACHE_HOME");
    cache = (all.empty() ? variable_text("HOME") + "/.cache" : all) + "/spanlight";
  }
  return fs::absolute(cache / "remote");
}

/// Other users of the host must not read the models.
void make_private_folder(const fs::path& folder) {
  fs::create_directories(folder);
  std::error_code ignored;
  fs::permissions(folder, fs::perms::owner_all, ignored);
}

/// False where a worker holds it. It loses its name first, so whoever wants it next makes a new one.
bool remove_unless_held(const fs::path& folder) {
  const FileLock lock(folder / "lock", LOCK_EX | LOCK_NB);
  if (lock.error() == EWOULDBLOCK) return false;
  const fs::path renamed = fs::path(folder).replace_extension("removed");
  std::error_code error;
  fs::rename(folder, renamed, error);
  fs::remove_all(error ? folder : renamed, error);
  return true;
}

struct CacheEntry {
  fs::path folder;
  fs::file_time_type used;

  bool is_old() const { return fs::file_time_type::clock::now() - used > kAbandonedAfter; }
};

std::vector<CacheEntry> oldest_first(const fs::path& parent) {
  std::vector<CacheEntry> entries;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored))
    entries.push_back({entry.path(), entry.last_write_time(ignored)});
  std::ranges::sort(entries, {}, &CacheEntry::used);
  return entries;
}

/// With what an interrupted copy has left.
int64_t bytes_in(const fs::path& folder) {
  int64_t bytes = 0;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
    bytes += file_stamp(entry.path()).size;
  return bytes;
}

}  // namespace

FileLock::FileLock(const fs::path& path, int operation)
    : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
  if (descriptor_ < 0 || flock(descriptor_, operation) != 0) error_ = errno;
}

FileLock::~FileLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool FileLock::is_at(const fs::path& path) const {
  struct stat opened{};
  return fstat(descriptor_, &opened) == 0 && opened.st_ino == file_stamp(path).inode;
}

/// Another worker may remove the folder while this one waits for the lock.
HeldFolder::HeldFolder(const fs::path& folder) {
  for (int tries = 0; !lock_ || !lock_->is_at(folder / "lock"); ++tries) {
    if (tries == kMostTriesToHold) fail(folder.string(), ": ", std::strerror(lock_->error()));
    make_private_folder(folder);
    lock_.emplace(folder / "lock", LOCK_SH);
  }
  utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
}

FileCache::FileCache() : root_(cache_folder()) {
  std::random_device random;
  scratch_ = root_ / "scratch" / cat(random(), random());
  const fs::path own_tree = fs::path(worker_path()).parent_path().parent_path();
  std::error_code ignored;
  if (fs::equivalent(own_tree.parent_path(), root_ / "workers", ignored)) own_folders_.emplace_back(own_tree);
  const std::vector<CacheEntry> workers = oldest_first(root_ / "workers");
  for (size_t index = 0; index + kKeptWorkers < workers.size(); ++index) {
    // One that is being unpacked has an ending, and no lock yet.
    if (!workers[index].folder.has_extension() || workers[index].is_old())
      remove_unless_held(workers[index].folder);
  }
  for (const CacheEntry& scratch : oldest_first(root_ / "scratch")) {
    if (scratch.is_old()) remove_unless_held(scratch.folder);
  }
}

const fs::path& FileCache::scratch_folder() {
  if (!has_scratch_) {
    make_private_folder(root_);
    own_folders_.emplace_back(scratch_);
    has_scratch_ = true;
  }
  return scratch_;
}

void FileCache::remove_scratch_folder() {
  const std::scoped_lock lock(removal_mutex_);
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

fs::path FileCache::content_path(const ShippedFile& file) const {
  return root_ / "files" / file.digest / "content";
}

bool FileCache::is_stored(const ShippedFile& file) const {
  const FileStamp stamp = file_stamp(content_path(file));
  return !stamp.is_missing() && stamp.size == file.bytes;
}

std::vector<size_t> FileCache::reserve(const Shipment& shipment) {
  std::list<HeldFolder> held;
  std::set<std::string> digests;
  std::vector<size_t> missing;
  int64_t needed_bytes = 0;
  for (size_t index = 0; index < shipment.files.size(); ++index) {
    const ShippedFile& file = shipment.files[index];
    if (!digests.insert(file.digest).second) continue;
    held.emplace_back(content_path(file).parent_path());
    if (is_stored(file)) continue;
    missing.push_back(index);
    needed_bytes += file.bytes;
  }
  shipped_folders_ = std::move(held);
  make_room(needed_bytes, shipment.most_cache_bytes);
  return missing;
}

/// The files in use stay even where they alone are over the bound.
void FileCache::make_room(int64_t needed_bytes, int64_t most_bytes) const {
  const std::vector<CacheEntry> entries = oldest_first(root_ / "files");
  int64_t kept_bytes = 0;
  for (const CacheEntry& entry : entries) kept_bytes += bytes_in(entry.folder);
  const auto free_bytes = [this] { return static_cast<int64_t>(fs::space(root_).available); };
  // Where an empty cache would not be enough, nothing is dropped in vain.
  require(needed_bytes <= free_bytes() + kept_bytes, std::strerror(ENOSPC));
  for (const CacheEntry& entry : entries) {
    if (kept_bytes + needed_bytes <= most_bytes && needed_bytes <= free_bytes()) return;
    const int64_t bytes = bytes_in(entry.folder);
    if (remove_unless_held(entry.folder)) kept_bytes -= bytes;
  }
}

bool FileCache::store(const ShippedFile& file, const Source& source) const {
  AtomicFile content(content_path(file));
  ContentHash hash;
  for (int64_t left = file.bytes; left > 0;) {
    const std::string piece = source(left);
    hash.add(piece);
    content.write(piece);
    left -= std::ssize(piece);
  }
  if (hash.digest() != file.digest) return false;
  // Another worker may have stored it meanwhile, and would take a new file in its place for a change.
  const FileLock turn(content_path(file).replace_filename("storing"), LOCK_EX);
  if (!is_stored(file)) content.commit();
  return true;
}

/// A hard link would move the content's stamp, which another worker would take for a change.
void FileCache::link(const ShippedFile& file) {
  const fs::path path = scratch_folder() / file.path;
  fs::create_directories(path.parent_path());
  if (!fs::is_symlink(path)) fs::create_symlink(content_path(file), path);
}

}  // namespace spanlight
