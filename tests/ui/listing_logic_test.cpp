// The tables of Problems and Offloads, and how memory is spelt.
#include <gtest/gtest.h>

#include "core/support/text.h"
#include "ui/logic/memory_text.h"
#include "ui/logic/offload_listings.h"
#include "ui/logic/problem_listing.h"

namespace spanlight::ui {
namespace {

std::string column_text(const Listing& listing, int column) {
  std::vector<std::string> texts;
  for (const ChartItem row : listing.rows) texts.push_back(listing.cell(row, column).text);
  return join(texts, "|");
}

TEST(ProblemListing, GroupsBySeverityAndMessageAndNamesTheLayers) {
  ModelInfo info;
  const auto add = [&](Severity severity, const char* message, const char* layer) {
    const SpanId span = info.origins.add_span({info.origins.add_scope(layer), kRootCall, "op"});
    info.problems.push_back({severity, message, span});
  };
  add(Severity::Note, "guessed", "stem");
  add(Severity::Warning, "slow", "layers.0.heads.1.act");
  add(Severity::Warning, "guessed", "stem");
  add(Severity::Warning, "slow", "layers.1.heads.1.act");
  add(Severity::Warning, "guessed", "head");
  add(Severity::Warning, "guessed", "head");
  const Listing listing = problem_listing(info, {});
  EXPECT_EQ(column_text(listing, 0), "Warning|Warning|Note");
  EXPECT_EQ(column_text(listing, 1), "2|3|1");
  EXPECT_EQ(column_text(listing, 2), "layers.*.heads.1.act|stem and 1 more|stem");
  EXPECT_EQ(listing.tooltip(1), "guessed\n\nstem\nhead");
  EXPECT_EQ(listing.items.selection(0).spans, (std::vector<SpanId>{{1}, {3}}));
}

TEST(DeviceListing, SaysWhetherEachDevicesBytesFit) {
  const MemoryBytes bytes{.weights = 3000, .arena = 1000};
  const DeviceLoads loads{{{"cpu:0", 0, bytes}, {"cuda:0", 0, bytes}, {"cuda:1", 0, bytes}}};
  const std::vector<DeviceStatus> devices{{"cpu:0", true, "", 16000}, {"cuda:0", true, "", 3999}};
  const Listing listing = device_listing(loads, devices, {});
  EXPECT_EQ(column_text(listing, 3), "yes, 25.0% of 16.0 kB|no, over 4.00 kB|unknown");
  EXPECT_EQ(listing.cell(1, 3).severity, Severity::Error);
}

TEST(MemoryText, ScalesDoNotMakeALayerMixed) {
  const LayerMemory narrow{{.weights = 1100}, {{"f32", 100}, {"i8", 1000}}};
  EXPECT_EQ(dtype_text(narrow), "i8");
  EXPECT_EQ(dtype_shares_text(narrow), "i8 1.00 kB, f32 100 B");
  EXPECT_EQ(dtype_text({{.weights = 1500}, {{"f32", 500}, {"i8", 1000}}}), "mixed");
  EXPECT_EQ(dtype_text({}), "");
}

}  // namespace
}  // namespace spanlight::ui
