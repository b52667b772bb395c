// Comparing a pinned run with a profile of another file.
#include <gtest/gtest.h>

#include "ui/logic/charts/aligned_run.h"
#include "ui/logic/charts/run_comparison.h"

namespace spanlight::ui {
namespace {

/// From each childless layer's path and time.
RunReport run_with(const std::vector<std::pair<std::string, double>>& times) {
  RunReport run{.layers = {{}}, .file_digest = "digest"};
  for (const auto& [path, time] : times) {
    uint32_t parent = 0;
    run.layers[0].median_ms += time;
    for (size_t end = 0; end != std::string::npos;) {
      end = path.find('.', end + 1);
      auto layer = std::ranges::find(run.layers, path.substr(0, end), &LayerTime::path);
      if (layer == run.layers.end()) layer = run.layers.insert(layer, {path.substr(0, end), parent});
      layer->median_ms += time;
      parent = layer - run.layers.begin();
    }
  }
  return run;
}

std::pair<double, double> times_of(const RunReport& before, const RunReport& after, const std::string& path) {
  const RunComparison comparison(aligned_with(before, after), after);
  const Change& change = comparison[comparison.find_layer(path).value()];
  return {change.before, change.after};
}

TEST(AlignedRun, SeesThroughAWrapperOnEitherSide) {
  const RunReport plain = run_with({{"stem", 1}, {"body.conv", 2}, {"head", 4}});
  const RunReport wrapped = run_with({{"module.stem", 10}, {"module.body.conv", 20}, {"module.head", 40}});
  EXPECT_EQ(times_of(plain, wrapped, "module.body.conv"), std::pair(2.0, 20.0));
  EXPECT_EQ(times_of(plain, wrapped, "module"), std::pair(7.0, 70.0));
  EXPECT_EQ(times_of(wrapped, plain, "body.conv"), std::pair(20.0, 2.0));
  EXPECT_EQ(times_of(wrapped, plain, ""), std::pair(70.0, 7.0));
}

TEST(AlignedRun, FollowsBlocksThatAnotherHasRenumbered) {
  const RunReport shorter = run_with({{"0.conv", 1}, {"1.query", 2}, {"1.key", 3}});
  const RunReport longer = run_with({{"0.conv", 1}, {"1.pool", 9}, {"2.query", 4}, {"2.key", 5}});
  EXPECT_EQ(times_of(shorter, longer, "2"), std::pair(5.0, 9.0));
  EXPECT_EQ(times_of(shorter, longer, "1"), std::pair(0.0, 9.0));
  EXPECT_EQ(times_of(longer, shorter, "1 (before)"), std::pair(9.0, 0.0));
}

}  // namespace
}  // namespace spanlight::ui
