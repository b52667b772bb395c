#include "tests/codegen/sampling.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "codegen/schedule/common/kernel_writer.h"
#include "core/support/text.h"
#include "tests/codegen/test_device.h"

namespace spanlight::test {
namespace {

struct Tally {
  int cases = 0;
  int compared = 0;
  /// The comparisons that had each trait.
  std::map<std::string, uint64_t> traits;
};

Tally& tally_of_this_test() {
  static std::map<const testing::TestInfo*, Tally> tallies;
  return tallies[testing::UnitTest::GetInstance()->current_test_info()];
}

std::set<std::string> traits_of(uint64_t seed, const Graph& body) {
  std::set<std::string> traits;
  for (const NodePtr& node : body.nodes()) {
    traits.emplace(node->op_name());
    traits.insert(cat(node->is("input") ? "from " : "to ", node->type().dtype));
    if (const Attribute* combine = node->attributes.find("combine")) traits.insert("by " + combine->text());
  }
  for (const Node* anchor : codegen::anchors_of(body))
    traits.insert(cat(anchor->op_name(), " on ", seed % test_device_count()));
  return traits;
}

}  // namespace

bool take_sample(uint64_t seed, const Graph& body) {
  Tally& tally = tally_of_this_test();
  const std::set<std::string> traits = traits_of(seed, body);
  const bool has_new_trait =
      std::ranges::any_of(traits, [&](const std::string& trait) { return !tally.traits.contains(trait); });
  const bool is_picked = has_new_trait || seed < test_device_count() || seed % sampling_stride() == 0;
  if (is_picked) {
    ++tally.compared;
    for (const std::string& trait : traits) ++tally.traits[trait];
  }
  testing::Test::RecordProperty("cases", ++tally.cases);
  testing::Test::RecordProperty("compared", tally.compared);
  return is_picked;
}

uint64_t times_compared(std::string_view op) {
  const auto& traits = tally_of_this_test().traits;
  const auto found = traits.find(std::string(op));
  return found != traits.end() ? found->second : 0;
}

}  // namespace spanlight::test
