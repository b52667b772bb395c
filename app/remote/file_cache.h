// What a host keeps for those who use it: their files by content, within a bound, and the portable workers.
//
//     remote/files/DIGEST/content    the folder's time says when it was last used
//     remote/workers/DIGEST/         an unpacked portable worker
//     remote/scratch/NAME/           one worker's results, and links that give the files their names
//
// Several workers share it, on several machines where the disk is shared. Each holds a lock in the folders
// that it uses, and leaves alone those that another holds.
#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "app/remote/host_messages.h"

namespace spanlight {

/// Makes a file if need be, and holds a `flock` on it.
class FileLock {
 public:
  FileLock(const std::filesystem::path& path, int operation);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// The `errno` for which the file could not be opened or locked, or 0.
  int error() const { return error_; }
  /// Whether the file is open, and still has that path.
  bool is_at(const std::filesystem::path& path) const;

 private:
  int descriptor_;
  int error_ = 0;
};

/// Makes a folder of the cache, marks it as used now, and keeps it from being removed.
class HeldFolder {
 public:
  explicit HeldFolder(const std::filesystem::path& folder);

 private:
  std::optional<FileLock> lock_;
};

class FileCache {
 public:
  /// Gives the next bytes of a file: at least one, and no more than it is asked for.
  using Source = std::function<std::string(size_t most)>;

  /// Clears away old workers, and the scratch folders of those that were killed.
  FileCache();

  /// It is made on first use.
  const std::filesystem::path& scratch_folder();
  /// Any thread may call it.
  void remove_scratch_folder();

  /// Holds the shipment's files in place of the last one's, and makes room for those that are missing. Gives
  /// their positions, and only the first of several with one content.
  std::vector<size_t> reserve(const Shipment& shipment);
  /// False, and keeps nothing, where what came does not match the digest.
  bool store(const ShippedFile& file, const Source& source) const;
  /// Makes a stored file appear at its path.
  void link(const ShippedFile& file);

 private:
  std::filesystem::path content_path(const ShippedFile& file) const;
  bool is_stored(const ShippedFile& file) const;
  void make_room(int64_t needed_bytes, int64_t most_bytes) const;

  std::filesystem::path root_;
  std::filesystem::path scratch_;
  std::mutex removal_mutex_;
  bool has_scratch_ = false;
  /// This worker's own folder and its scratch folder.
  std::list<HeldFolder> own_folders_;
  std::list<HeldFolder> shipped_folders_;
};

}  // namespace spanlight
