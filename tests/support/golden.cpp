#include "tests/support/golden.h"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "core/support/text.h"
#include "tests/support/paths.h"

namespace spanlight::test {

constexpr std::string_view kDivider = "---\n";

std::vector<GoldenCase> golden_cases() {
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(source_dir() + "/tests/golden"))
    paths.insert(entry);
  std::vector<GoldenCase> cases;
  for (const std::filesystem::path& path : paths) {
    std::ifstream file(path);
    const std::string text(std::istreambuf_iterator<char>(file), {});
    const std::vector<std::string> words = split(path.stem().string(), '.');
    const size_t divider = text.find(kDivider);
    const std::string expected = divider == std::string::npos ? "" : text.substr(divider + kDivider.size());
    cases.push_back({path, words.front(), join(words, "_"), text.substr(0, divider), expected});
  }
  return cases;
}

void rewrite_golden(const GoldenCase& golden, const std::string& expected) {
  std::ofstream(golden.path) << golden.input << kDivider << expected;
}

}  // namespace spanlight::test
