// Keeps docs/ops.md equal to the op table and the converters.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>

#include "core/ops/op.h"
#include "core/support/text.h"
#include "importer/convert.h"
#include "tests/support/paths.h"

namespace spanlight {
namespace {

constexpr std::string_view kMarker = "<!-- The rest is generated. -->\n";

std::string op_table() {
  std::string text =
      "\n## The IR's ops\n\n| Op | Class | Operands and attributes | Notes |\n| --- | --- | --- | --- |\n";
  for (const OpDefinition& op : all_ops()) {
    const size_t end = op.summary.find(')') + 1;
    const std::string_view notes = op.summary.substr(std::min(end + 1, op.summary.size()));
    text +=
        cat("| `", op.name, "` | ", op.op_class, " | `", op.summary.substr(0, end), "` | ", notes, " |\n");
  }
  return text;
}

std::string wrapped(const std::vector<std::string>& names) {
  constexpr size_t kWidth = 110;
  std::vector<std::string> lines{""};
  for (const std::string& name : names) {
    const std::string word = cat('`', name, '`');
    if (lines.back().size() + word.size() >= kWidth) lines.emplace_back();
    lines.back() += lines.back().empty() ? word : ' ' + word;
  }
  return join(lines, "\n");
}

std::string converter_lists() {
  std::map<std::string, std::vector<std::string>> by_namespace;
  for (const std::string& name : converted_ops()) {
    const size_t colons = name.find("::");
    by_namespace[name.substr(0, colons)].push_back(name.substr(colons + 2));
  }
  std::string text = "\n## PyTorch ops with a converter\n";
  for (const auto& [space, names] : by_namespace)
    text += cat("\n### `", space, "` (", names.size(), ")\n\n", wrapped(names), '\n');
  return text;
}

TEST(Manual, ListsTodaysOps) {
  const std::string path = test::source_dir() + "/docs/ops.md";
  std::ifstream file(path);
  const std::string manual(std::istreambuf_iterator<char>(file), {});
  const size_t marker = manual.find(kMarker);
  ASSERT_NE(marker, std::string::npos);
  const std::string current = cat(manual.substr(0, marker), kMarker, op_table(), converter_lists());
  if (std::getenv("SPANLIGHT_UPDATE_DOCS")) {  // NOLINT(concurrency-mt-unsafe): the tests have one thread
    std::ofstream(path) << current;
    GTEST_SKIP() << "Rewrote " << path;
  }
  EXPECT_TRUE(manual == current)
      << "docs/ops.md is stale. Run: SPANLIGHT_UPDATE_DOCS=1 build/bin/importer_test";
}

}  // namespace
}  // namespace spanlight
