#include "tests/app/shell.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>

#include "core/options/values.h"
#include "core/support/text.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

struct Folder {
  std::filesystem::path path = std::filesystem::temp_directory_path() / cat("spanlight_", getpid());

  Folder() { std::filesystem::create_directories(path); }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

}  // namespace

Json Outcome::json() const { return Json::parse(out); }

Outcome spanlight(const std::string& arguments, const std::string& prefix) {
  const int status =
      // NOLINTNEXTLINE(bugprone-command-processor): the tests are about what a shell script sees.
      std::system(cat("cd '", fixture_dir("command_models"), "' && ", prefix, " '", bin_dir(), "/spanlight' ",
                      arguments, " >", scratch("out"), " 2>", scratch("err"))
                      .c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, take_file(scratch("out")), take_file(scratch("err"))};
}

std::string scratch(const std::string& name) {
  static const Folder kFolder;
  return kFolder.path / name;
}

std::string take_file(const std::string& path) {
  std::ifstream file(path);
  unlink(path.c_str());
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string session_model(const std::string& name) { return cat(fixture_dir("session_models"), '/', name); }

std::string precision_file(const std::string& name) {
  return cat(fixture_dir("precision_models"), '/', name);
}

ModelOptions precision_model(const std::string& name, const std::vector<std::string>& rules) {
  ModelOptions model{.path = precision_file(name + ".pt2")};
  for (const std::string& rule : rules) model.precisions.push_back(parse_precision_rule(rule));
  return model;
}

}  // namespace spanlight::test
