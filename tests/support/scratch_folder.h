// A folder for one test's files.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "core/support/text.h"

namespace spanlight::test {

/// Starts empty, and is removed with its content. A process has one at a time.
class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directories(root_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  const std::string& root() const { return root_; }
  std::string path(const std::string& name) const { return cat(root_, '/', name); }

  /// Writes in place, makes the folders on the way, and gives the path.
  std::string write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name)) << content;
    return path(name);
  }

  std::string copy(const std::string& source, const std::string& name) const {
    std::filesystem::copy_file(source, path(name), std::filesystem::copy_options::overwrite_existing);
    return path(name);
  }

  std::string read(const std::string& name) const {
    std::ifstream file(path(name));
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  std::string root_ = cat(testing::TempDir(), "spanlight-scratch-", getpid());
};

}  // namespace spanlight::test
