// Sees that a job's result comes from one version of its files.
//
// Weights and inputs are mapped, so a file that is rewritten changes under the job. One that is cut short
// raises SIGBUS where a lost page is touched, and fails a system call that is given one. Whatever happens
// then, the user is told that the file changed.
#pragma once

#include <exception>
#include <vector>

#include "core/support/file_stamps.h"

namespace spanlight {

/// While it lives, a crash that follows a change of its files ends the process with an `error:` line and
/// status 1 instead. A process has one at a time.
class FileWatch {
 public:
  /// To be made before the files are read.
  explicit FileWatch(const std::vector<NamedFile>& files);
  FileWatch(const FileWatch&) = delete;
  FileWatch& operator=(const FileWatch&) = delete;
  ~FileWatch();

  /// Call it after the last reading, and before anything is written.
  void require_unchanged() const;

  /// Does a job that calls `require_unchanged` itself. Where it throws, a change is given as the cause.
  template <typename Job>
  auto explaining_failure(Job job) const {
    try {
      return job();
    } catch (const std::exception&) {
      require_unchanged();
      throw;
    }
  }

  /// Does a job that writes no file.
  template <typename Job>
  auto checked(Job job) const {
    auto result = explaining_failure(job);
    require_unchanged();
    return result;
  }

 private:
  FileStamps stamps_;
};

}  // namespace spanlight
