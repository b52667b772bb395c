// Keeps docs/ops.md equal to the op table and the converters.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <set>

#include "core/ops/op.h"
#include "core/support/text.h"
#include "importer/convert.h"
#include "tests/support/paths.h"

namespace spanlight {
namespace {

constexpr std::string_view kMarker = "<!-- The rest is generated. -->\n";

/// Ops with the same operands and notes share a line.
std::string op_list(const std::vector<const OpDefinition*>& ops) {
  std::string text;
  std::set<std::string_view> listed;
  for (const OpDefinition* first : ops) {
    const std::string_view summary = first->summary;
    if (!listed.insert(summary).second) continue;
    std::vector<std::string> names;
    for (const OpDefinition* op : ops) {
      if (op->summary == summary) names.push_back(cat("**", op->name, "**"));
    }
    const size_t end = summary.find(')') + 1;
    text += cat("- ", join(names, ", "), " `", summary.substr(0, end), '`', summary.substr(end), '\n');
  }
  return text;
}

std::string op_lists() {
  std::map<OpClass, std::vector<const OpDefinition*>> by_class;
  for (const OpDefinition& op : all_ops()) by_class[op.op_class].push_back(&op);
  std::string text = "\n## The IR's ops, by class\n";
  for (const auto& [op_class, ops] : by_class) text += cat("\n### ", op_class, "\n\n", op_list(ops));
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
  const std::string current = cat(manual.substr(0, marker), kMarker, op_lists(), converter_lists());
  if (std::getenv("SPANLIGHT_UPDATE_DOCS")) {  // NOLINT(concurrency-mt-unsafe): the tests have one thread
    std::ofstream(path) << current;
    GTEST_SKIP() << "Rewrote " << path;
  }
  EXPECT_TRUE(manual == current)
      << "docs/ops.md is stale. Run: SPANLIGHT_UPDATE_DOCS=1 build/bin/importer_test";
}

}  // namespace
}  // namespace spanlight
