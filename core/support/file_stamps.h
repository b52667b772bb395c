// Tells whether files are still the ones that were read.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/support/file_identity.h"

namespace spanlight {

/// Differs once a file has been written to or replaced. All zero where the path leads to no regular file.
struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t modified_ns = 0;
  /// Gives away a copy that sets the time of modification back, as `cp -p` does.
  int64_t status_changed_ns = 0;

  /// The permissions, owner and number of links, whose changes move that time too.
  std::array<uint64_t, 4> status{};

  bool is_missing() const { return *this == FileStamp{}; }
  bool operator==(const FileStamp& other) const;
};

/// By path.
using FileStamps = std::map<std::string, FileStamp>;

/// Safe to call in a signal handler.
FileStamp file_stamp(const std::string& path);
FileStamps file_stamps(const std::vector<NamedFile>& files);

/// Those that no longer have their stamp, with the one that they have now.
FileStamps changed_since(const FileStamps& stamps);

}  // namespace spanlight
