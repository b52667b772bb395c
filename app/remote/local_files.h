// The files of this machine that a model's options read, in the groups that must lie together on a host.
#pragma once

#include <string>
#include <vector>

#include "core/options/options.h"
#include "core/support/file_stamps.h"

namespace spanlight {

struct LocalFile {
  /// From the group's folder.
  std::string name;
  FileStamp stamp;
  friend bool operator==(const LocalFile&, const LocalFile&) = default;
};

/// A file that the options name, and then the shards that it lists.
struct FileGroup {
  /// As the options spell it, with its last slash. It may be empty.
  std::string folder;
  std::vector<LocalFile> files;

  std::string path_of(const LocalFile& file) const { return folder + file.name; }
  friend bool operator==(const FileGroup&, const FileGroup&) = default;
};

/// Paths on the host are left out. Throws where a file that the options name is not here.
std::vector<FileGroup> local_files(const ModelOptions& options);

}  // namespace spanlight
