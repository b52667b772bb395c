#include "core/support/file_identity.h"

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <optional>
#include <tuple>

#include "core/support/atomic_file.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

namespace fs = std::filesystem;

/// A file's device and inode. For one that does not exist yet: those of the nearest folder that does, and the
/// path from there.
using Identity = std::tuple<dev_t, ino_t, std::string>;

/// Absent for what holds no content to lose, such as a device or a pipe.
std::optional<Identity> identity_of(const std::string& path) {
  struct stat status{};
  if (path.empty()) return std::nullopt;
  if (stat(path.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    return Identity{status.st_dev, status.st_ino, ""};
  }
  std::error_code ignored;
  const fs::path file = fs::weakly_canonical(fs::absolute(follow_links(path), ignored), ignored);
  for (fs::path folder = file; !folder.empty(); folder = folder.parent_path()) {
    if (stat(folder.c_str(), &status) != 0) continue;
    return Identity{status.st_dev, status.st_ino, folder == file ? "" : file.lexically_relative(folder)};
  }
  return std::nullopt;
}

bool is_written_through(const NamedFile& output) { return follow_links(output.path).empty(); }

}  // namespace

void require_separate_outputs(const std::vector<NamedFile>& outputs, const std::vector<NamedFile>& in_use) {
  std::map<Identity, NamedFile> read;
  for (const NamedFile& file : in_use) {
    if (const auto identity = identity_of(file.path)) read.emplace(*identity, file);
  }
  std::map<Identity, NamedFile> written;
  for (const NamedFile& output : outputs) {
    const std::optional<Identity> identity = identity_of(output.path);
    if (!identity) continue;
    if (const auto same = read.find(*identity); same != read.end()) {
      const auto& [role, path] = same->second;
      fail("'", output.path, "' is ", role, " itself", path == output.path ? "" : cat(", '", path, "'"),
           "; choose another name for ", output.role, '.');
    }
    const auto [entry, is_first] = written.emplace(*identity, output);
    const NamedFile& earlier = entry->second;
    if (is_first || (is_written_through(earlier) && is_written_through(output))) continue;
    fail("One file would get both ", earlier.role, " ('", earlier.path, "') and ", output.role, " ('",
         output.path, "'); give each its own.");
  }
}

}  // namespace spanlight
