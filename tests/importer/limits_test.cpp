// Long chains convert on a small stack, and programs that would grow without end are refused.
#include "importer/limits.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include <functional>

#include "importer/formats/read_model.h"
#include "tests/importer/formats/made_files.h"
#include "tests/importer/sketch.h"

namespace spanlight::test {
namespace {

using List = Attribute::List;
using Sizes = std::vector<int64_t>;

constexpr int kLongChain = 100'000;

/// Too small for even eight bytes a node.
void on_small_stack(std::function<void()> action) {
  constexpr size_t kStackBytes = 256 << 10;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  const auto start = [](void* argument) -> void* {
    EXPECT_NO_THROW((*static_cast<std::function<void()>*>(argument))());
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &action), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

class Growing : public testing::Test {
 protected:
  void expect_past(const Limit& limit, List results) {
    EXPECT_PRED2(matches_glob, cat("*limit of ", limit.most, ' ', limit.what, '*'),
                 sketch.failure(std::move(results), {{2, 2}}));
  }

  /// A loop around the last `count` calls, which carries nothing.
  void loop(size_t count, int64_t turns) {
    SourceBlock body = sketch.take_block(count, x);
    body.results = {true};
    body.parameters = {sketch.call("prim::Loop", {{"0", turns}, {"1", true}})};
    sketch.last().results.clear();
    sketch.last().blocks = {std::move(body)};
  }

  Sketch sketch;
  Operand x = sketch.input("x", {2, 2});
};

TEST(LongChain, IsReadConvertedAndDestroyed) {
  const ScratchFile file(chain_archive("torch.ops.aten.t.default", kLongChain));
  on_small_stack([&] {
    const SourceModel model = read_model(file.path(), {});
    EXPECT_EQ(convert(model, {.inputs = {{.type = {DType::Float32, {2, 2}}}}}).graph.nodes().size(),
              kLongChain + 1U);
  });
}

TEST_F(Growing, WritesAndReadsGoThroughALongChainOfViewsOfAConstant) {
  constexpr int64_t kLength = kLongChain / 5;
  const Operand base = sketch.call("aten::zeros", {{"size", Sizes{kLength + 1}}});
  Operand view = base;
  for (int index = 0; index < kLength; ++index)
    view = sketch.call("aten::slice", {{"self", view}, {"start", 1}});
  sketch.call("aten::cos_", {{"self", view}});
  sketch.call("aten::sin_", {{"self", base}});
  on_small_stack([&] { EXPECT_LT(sketch.convert({view}, {{2, 2}}).graph.nodes().size(), 5U * kLength); });
}

TEST_F(Growing, LoopsWithinLoopsAreNotUnrolledForEver) {
  loop(0, 90'000);
  loop(1, 90'000);
  sketch.call("aten::cos_", {{"self", x}});
  loop(2, 2);
  EXPECT_EQ(Sketch::ops(sketch.convert({x}, {{2, 2}}).graph), "constant while");
}

TEST_F(Growing, AMapOverABillionRows) {
  const Operand rows = sketch.call("aten::zeros", {{"size", Sizes{1'000'000'000}}});
  expect_past(limits::kRepeatedSteps,
              {sketch.call("higher_order::map_impl", {{"xs", List{rows}}, {"pos_args", List{}}})});
}

TEST_F(Growing, AListTimesANumber) {
  const Operand list = sketch.call("prim::ListConstruct", {{"0", 0}});
  expect_past(limits::kListLength, {sketch.call("aten::mul", {{"l", list}, {"n", int64_t{1} << 40}})});
}

TEST_F(Growing, AListThatHoldsItself) {
  const Operand list = sketch.call("prim::ListConstruct", {});
  sketch.call("aten::append", {{"self", list}, {"el", list}});
  expect_past(limits::kNesting, {list});
}

TEST(Doubling, IsRefusedForListsTuplesAndStrings) {
  const std::vector<std::pair<const char*, Attribute>> kinds = {{"aten::add", "text"},
                                                                {"aten::add", List{0}},
                                                                {"prim::ListConstruct", 0},
                                                                {"prim::TupleConstruct", "text"}};
  for (auto [target, value] : kinds) {
    Sketch sketch;
    for (int turn = 0; turn < 60; ++turn) value = sketch.call(target, {{"0", value}, {"1", value}});
    EXPECT_PRED2(matches_glob, "*items in a list or a string*", sketch.failure({value}, {})) << target;
  }
}

TEST_F(Growing, ABillionParts) {
  const Operand long_one = sketch.call("aten::zeros", {{"size", Sizes{1'000'000'000}}});
  expect_past(limits::kListLength, {sketch.call("aten::unbind", {{"self", long_one}})});
}

// What the fuzzer found.
TEST(MalformedCall, IsRefusedWithItsCause) {
  const Operand x{0};
  const int64_t huge = int64_t{1} << 47;
  const std::vector<std::tuple<const char*, NamedValues, const char*>> calls = {
      {"aten::t_", {{"self", 1}}, "is not a tensor"},
      {"aten::_assert_scalar", {{"self", 0}, {"assert_msg", "why"}}, "an assertion fails: why"},
      {"aten::cumsum", {{"self", x}, {"dim", 7}}, "axis 7 is outside a rank of 2"},
      {"aten::zeros", {{"size", Sizes{0, huge, huge}}}, "too large to address"},
      {"aten::gru",
       {{"input", x}, {"hx", List{}}, {"params", List{x, x}}, {"num_layers", 1}},
       "no hidden state"},
  };
  for (const auto& [target, arguments, cause] : calls) {
    Sketch sketch;
    sketch.input("x", {2, 2});
    EXPECT_PRED2(matches_glob, cat('*', cause, '*'),
                 sketch.failure({sketch.call(target, arguments)}, {{2, 2}}));
  }
}

TEST_F(Growing, AnOpThatTouchesFilesIsAProblemOnOpening) {
  const Operand mapped =
      sketch.call("aten::from_file", {{"filename", "absent"}}, SourceType{DType::Float32, {4}});
  const Problem problem = sketch.convert({mapped}, {{2, 2}}).problems.at(0);
  EXPECT_EQ(problem.severity, Severity::Error);
  EXPECT_EQ(problem.message, "aten::from_file reaches files or the network, so Spanlight does not run it.");
}

}  // namespace
}  // namespace spanlight::test
