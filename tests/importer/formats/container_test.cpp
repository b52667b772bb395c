#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "importer/formats/container/json.h"
#include "importer/formats/container/pickle.h"
#include "importer/formats/model_builder.h"
#include "importer/formats/pt2/module_stack.h"
#include "importer/formats/python_stack.h"
#include "importer/formats/stored_view.h"
#include "tests/importer/formats/listing.h"

namespace spanlight::formats {
namespace {

using namespace std::string_view_literals;

TEST(Json, ReadsWhatPythonWrites) {
  const JsonDocument document(
      R"({"a": [1, -2.5e1, -Infinity, "NaN"], "n": null, "b\n": "\"\u00e9\ud83d\ude00\\",
                                 "c": {"big": -9223372036854775808}})");
  const JsonValue& root = document.root();
  EXPECT_EQ(root.size(), 4U);
  EXPECT_EQ(root["a"].at(1).number(), -25);
  EXPECT_EQ(root["a"].at(2).number(), -INFINITY);
  EXPECT_TRUE(std::isnan(root["a"].at(3).number()));
  EXPECT_EQ(root.find("n"), nullptr);
  EXPECT_EQ(root.at(2).key(), "b\n");
  EXPECT_EQ(root.at(2).text(), "\"\xc3\xa9\xf0\x9f\x98\x80\\");
  EXPECT_EQ(root["c"].choice().integer(), INT64_MIN);
  EXPECT_THROW(root["a"].at(1).integer(), Damaged);
  EXPECT_THROW(root["a"].at(4), Damaged);
}

TEST(Json, RefusesMalformedText) {
  for (const std::string& text : test::Lines{"", "[1,]", "{\"a\" 1}", "[1] 2", "\"open\\\"", "[[1]"}) {
    EXPECT_THROW(JsonDocument{text}, Damaged) << text;
  }
}

TEST(Pickle, ReadsSignedIntegersOfEachWidth) {
  Cursor cursor("\x80\2(K\xffM\0\x80J\xfe\xff\xff\xff\x8a\0\x8a\5\0\0\0\0\xfft."sv);
  EXPECT_EQ(Pickle(cursor).root().integers(), (std::vector<int64_t>{255, 32768, -2, 0, -(int64_t{1} << 32)}));
}

TEST(Pickle, RefusesMalformedPrograms) {
  for (const std::string_view program :
       {"."sv, "N"sv, "t."sv, "h\5."sv, "X\xff\xff\xff\xffz."sv, "cos"sv, "N(0t."sv, "\xfe."sv}) {
    EXPECT_THROW(Pickle{program}, Damaged) << program;
  }
}

TEST(StoredView, GathersAnyStridedView) {
  const Tensor storage = Tensor::allocate({DType::Int32, {256}});
  std::iota(storage.elements<int32_t>().begin(), storage.elements<int32_t>().end(), 0);
  const Bytes bytes{{reinterpret_cast<const char*>(storage.data.get()), 1024}, storage.data};
  const LazyBytes lazy{"storage", 1024, [&bytes] { return Bytes(bytes); }};
  std::mt19937 random(7);
  for (int round = 0; round < 500; ++round) {
    View view{{DType::Int32}, {}, static_cast<int64_t>(random() % 3 * 8)};
    std::vector<double> expected = {static_cast<double>(view.offset)};
    for (auto rank = random() % 4; rank > 0; --rank) {
      const int64_t size = view.type.shape.emplace_back(random() % 4);
      const int64_t stride = view.strides.emplace_back(random() % 5);
      std::vector<double> wider;
      for (const double start : expected) {
        for (int64_t index = 0; index < size; ++index)
          wider.push_back(start + static_cast<double>(index * stride));
      }
      expected = wider;
    }
    const Tensor loaded = stored_view("view", lazy, view)->load();
    ASSERT_EQ(test::numbers_of(loaded), expected) << cat(view.type, view.strides);
    ASSERT_EQ(reinterpret_cast<uintptr_t>(loaded.data.get()) % 64, 0U);
  }
}

TEST(StoredView, FetchesNothingUntilLoaded) {
  const LazyBytes lazy{"storage", 16, []() -> Bytes { damaged("it was fetched"); }};
  const auto tensor = stored_view("view", lazy, {{DType::Float32, {4}}, {1}});
  EXPECT_THROW(tensor->load(), Error);
  EXPECT_THROW(stored_view("view", lazy, {{DType::Float32, {2}}, {-1}, 1}), Damaged);
  EXPECT_THROW(checked_type("view", DType::Float32, {int64_t{1} << 40, 0, int64_t{1} << 40}), Damaged);
}

TEST(ModulePath, ReadsStrictExportsExpressions) {
  EXPECT_EQ(module_path("L['self']"), "");
  EXPECT_EQ(module_path("getattr(L['fn'], '0')"), "0");
  EXPECT_EQ(module_path("getattr(getattr(L['self'].layer1, '0').downsample, '1')"), "layer1.0.downsample.1");
  EXPECT_EQ(module_path("L['self'].heads['box'].layers[2]"), "heads.box.layers.2");
  EXPECT_EQ(module_path("L['s'].layers[slice(2, None, None)]._modules['1'].mlp"), "layers.3.mlp");
  EXPECT_EQ(module_path("layers.slice(None, 4, None).3"), "layers.3");
}

TEST(ModuleStacks, FindsACallAgainAfterOthersAndTellsEqualFramesUnderTwoCallersApart) {
  Origins origins;
  ModuleStacks stacks(origins);
  const auto first = stacks.innermost_call("a,a,A;act,act,ReLU");
  const auto outer = stacks.innermost_call("a,a,A");
  EXPECT_EQ(origins[first.value()].parent, outer);
  EXPECT_EQ(stacks.innermost_call("a,a,A;act,act,ReLU"), first);
  EXPECT_NE(stacks.innermost_call("b,b,B;act,act,ReLU"), first);
  EXPECT_EQ(stacks.innermost_call("a,a,A;act,act,ReLU"), first);
  EXPECT_EQ(origins.calls().size(), 5U);
}

TEST(ModelBuilder, NamesAValueAndAnOpApartWhicheverComesFirst) {
  ModelBuilder builder;
  const auto add_op = [&] {
    return builder.origins()[builder.add_op_span("aten::neg", kRootCall, {})].source;
  };
  EXPECT_EQ(add_op(), "aten::neg_0");
  EXPECT_EQ(builder[builder.add_value("aten::neg_0")].name, "aten::neg_0_1");
  EXPECT_EQ(builder[builder.add_value("aten::neg_1")].name, "aten::neg_1");
  EXPECT_EQ(add_op(), "aten::neg_2");
}

TEST(ModuleStacks, TellsKeysFromPathsThatHoldCommas) {
  Origins origins;
  origins.add_scope("heads.a,b");
  ModuleStacks stacks(origins);
  const auto scope_of = [&](const std::string& frame) {
    return origins[origins[stacks.innermost_call("L__self__,,Net;" + frame).value()].scope].path;
  };
  EXPECT_EQ(scope_of("L__self__heads.a,b,heads.a,b,torch.nn.Linear"), "heads.a,b");
  EXPECT_EQ(scope_of("fn_0,getattr(L['fn'], '0'),torch.nn.ReLU"), "0");
  EXPECT_EQ(scope_of("L__self__h.slice(None, 2, None).1,h.slice(None, 2, None).1,Block"), "h.1");
}

TEST(PythonStack, PrefersTheModelsOwnFrame) {
  const std::string layer =
      "  File \"C:\\env\\site-packages\\torch\\nn\\modules\\linear.py\", line 134, in forward\n    return "
      "F.linear(x)\n";
  const SourceLine own = line_of_traceback(
      "File \"/home/torch/net.py\", line 7, in forward\n    y = self.fc(x)\n        ^^^\n" + layer);
  EXPECT_EQ(cat(own.file, ':', own.line, ' ', own.code), "/home/torch/net.py:7 y = self.fc(x)");
  EXPECT_EQ(line_of_traceback(layer).line, 134);
  EXPECT_EQ(line_of_traceback("File \"torch/fx/passes/runtime_assert.py\", line 24, in insert").file, "");
  EXPECT_EQ(line_of_trace(
                "/a/torch/nn/functional.py(9): relu\n/a/torch/jit/_trace.py(5): trace\nsave.py(3): main\n")
                .line,
            9);
}

}  // namespace
}  // namespace spanlight::formats
