// The memory of a run, by part, by device and by layer.
#include "core/runtime/memory_use.h"

#include <gtest/gtest.h>

#include "core/runtime/plan.h"
#include "tests/support/lowering.h"

namespace spanlight::test {
namespace {

constexpr int64_t kMatrix = int64_t{128} * 128 * 4;
constexpr int64_t kRow = int64_t{128} * 4;

constexpr const char* kTwoProducts = R"(
  %x = input(name=x) : f32[1,128]
  %v = constant(name=v) : f32[128,128] from body.first  %a = matmul(%x, %v)
  %w = constant(name=w) : f32[128,128] from body.second  %b = matmul(%a, %w)
  return %b)";

struct Counted {
  explicit Counted(const char* text, const ModelOptions& options = {})
      : parsed(parse_graph(text)),
        graph(final_graph(parsed, options)),
        use(memory_use(*graph, parsed.origins)) {}

  const LayerMemory& layer(const char* path) const {
    return use.by_scope.at(parsed.origins.find_scope(path).value().value);
  }

  ParsedGraph parsed;
  std::shared_ptr<const Graph> graph;
  MemoryUse use;
};

TEST(MemoryUse, AddsUpByPartAndByLayer) {
  const Counted counted(kTwoProducts);
  EXPECT_EQ(counted.use.total, (MemoryBytes{.weights = 2 * kMatrix, .io = 2 * kRow, .arena = kRow}));
  EXPECT_EQ(counted.use.total.arena, make_plan(*counted.graph).arena_bytes);
  EXPECT_EQ(counted.use.by_device, (std::map<std::string, MemoryBytes>{{"cpu:0", counted.use.total}}));
  EXPECT_EQ(counted.layer("body.first").bytes, (MemoryBytes{.weights = kMatrix, .io = kRow, .arena = kRow}));
  EXPECT_EQ(counted.layer("body.second").bytes, (MemoryBytes{.weights = kMatrix, .io = kRow}));
  EXPECT_EQ(counted.layer("body").bytes, counted.use.total);
}

TEST(MemoryUse, WeightsCountAsAPrecisionRuleHoldsThem) {
  const Counted narrow(kTwoProducts,
                       {.precisions = {{"body.first", Precision::W8}, {"body.second", Precision::W4}}});
  EXPECT_EQ(narrow.layer("body.first").by_dtype.at("i8"), kMatrix / 4);
  EXPECT_EQ(narrow.layer("body.second").by_dtype.at("i4"), kMatrix / 8);
  // The rest are scales.
  EXPECT_LE(narrow.use.total.weights, (kMatrix / 4) + (kMatrix / 8) + (2 * kRow));
}

TEST(MemoryUse, EachDeviceHasItsOwnWeightsAndArena) {
  const Counted split(kTwoProducts, {.placements = {{"body.second", parse_device("cuda:0")}}});
  EXPECT_EQ(split.use.by_device.at("cpu:0"),
            (MemoryBytes{.weights = kMatrix, .io = 2 * kRow, .arena = kRow}));
  EXPECT_EQ(split.use.by_device.at("cuda:0"), (MemoryBytes{.weights = kMatrix, .arena = 2 * kRow}));
  EXPECT_EQ(split.use.total.total(), (2 * kMatrix) + (5 * kRow));
  EXPECT_EQ(host_arena_bytes(*split.graph), kRow);
}

TEST(MemoryUse, ATiedWeightCountsInBothLayersAndOnceInTheModel) {
  const Counted tied(R"(
    %x = input(name=x) : f32[128,128]
    %w = constant(name=w) : f32[128,128] from table  %a = add(%x, %w)
    %t = transpose(%w, order=[1,0]) from head  %b = matmul(%a, %t)
    return %b)");
  EXPECT_EQ(tied.layer("table").bytes.weights, kMatrix);
  EXPECT_EQ(tied.layer("head").bytes.weights, kMatrix);
  EXPECT_EQ(tied.use.total.weights, kMatrix);
}

TEST(MemoryUse, StateStaysStateWhenItIsFolded) {
  const Counted counted(R"(
    %x = input(name=x) : f32[128]
    %c = constant(name=cache, state=true) : f32[128] from cell  %n = neg(%c)  %a = add(%x, %n)
    return %a)");
  EXPECT_EQ(counted.use.total, (MemoryBytes{.state = kRow, .io = 2 * kRow}));
}

TEST(MemoryUse, AnOutputThatViewsOtherMemoryAddsNothing) {
  const Counted counted(R"(
    %x = input(name=x) : f32[128]
    %a = neg(%x) from first  %b = reshape(%a, shape=[2,64])  %c = reshape(%x, shape=[2,64])
    return %a, %b, %c)");
  EXPECT_EQ(counted.use.total, (MemoryBytes{.io = 2 * kRow}));
}

}  // namespace
}  // namespace spanlight::test
