#include <gtest/gtest.h>

#include "codegen/offload/libtorch/runtime.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace spanlight {
namespace {

using Numbers = std::vector<double>;
using Sizes = std::vector<int64_t>;

constexpr Operand kFirst{0};
constexpr Operand kSecond{1};

TensorType floats(Shape shape) { return {DType::Float32, std::move(shape), {}}; }

Numbers numbers_in(const Tensor& tensor) {
  Numbers numbers;
  for (int64_t at = 0; at < tensor.type.elements(); ++at) numbers.push_back(tensor.number(at));
  return numbers;
}

class LibTorch : public testing::Test {
 protected:
  std::vector<Tensor> run(const Attributes& call, const std::vector<Tensor>& operands) {
    return runtime->prepare(call)(operands);
  }

  std::string failure(const Attributes& call) {
    return test::error_of([&] { run(call, {x}); });
  }

  std::string inferred(const Attributes& call, const std::vector<TensorType>& operands) {
    std::vector<std::string> types;
    for (const ForeignReturn& each : runtime->infer(call, operands)) {
      for (const auto& value : each.values) types.push_back(value ? to_string(value->type) : "None");
    }
    return join(types, " ");
  }

  std::unique_ptr<ForeignRuntime> runtime = make_libtorch_runtime();
  Tensor x = Tensor::from_values(DType::Float32, {2, 2}, {1, -2, 3, -4});
};

TEST_F(LibTorch, CoercesArgumentsToTheSchema) {
  const Tensor count = Tensor::from_values(DType::Int64, {}, {3});
  EXPECT_EQ(numbers_in(run({{"target", "aten::add"}, {"overload", "Tensor"}, {"self", kFirst}, {"other", 1}},
                           {x})[0]),
            (Numbers{2, -1, 4, -3}));
  EXPECT_EQ(
      numbers_in(
          run({{"target", "aten::sum"}, {"overload", "dim_IntList"}, {"self", kFirst}, {"dim", 0}}, {x})[0]),
      (Numbers{4, -6}));
  const Attributes ones{{"target", "aten::ones"},
                        {"size", Attribute::List{kFirst}},
                        {"dtype", DType::Int16},
                        {std::string("device"), "cuda:0"},
                        {std::string("pin_memory"), true}};
  EXPECT_EQ(to_string(run(ones, {count})[0].type), "i16[3]");
  EXPECT_EQ(numbers_in(run({{"target", "aten::l1_loss"}, {"self", kFirst}, {argument_key("target"), kFirst}},
                           {x})[0]),
            Numbers{0});
}

TEST_F(LibTorch, ResultsAreRowMajorCopies) {
  const Tensor turned = run({{"target", "aten::t"}, {"self", kFirst}}, {x})[0];
  EXPECT_EQ(numbers_in(turned), (Numbers{1, 3, -2, -4}));
  EXPECT_NE(turned.data, x.data);
}

TEST_F(LibTorch, AnOpThatWritesGetsACopy) {
  EXPECT_EQ(numbers_in(run({{"target", "aten::relu_"}, {"self", kFirst}}, {x})[0]), (Numbers{1, 0, 3, 0}));
  EXPECT_EQ(numbers_in(x), (Numbers{1, -2, 3, -4}));
  EXPECT_EQ(runtime->effects("aten::relu_", "").value_or(ForeignEffects{}).returned,
            std::vector<std::string>{"self"});
}

TEST_F(LibTorch, GivesOnlyTheResultsThatACallKeeps) {
  const auto results = run({{"target", "aten::sort"}, {"self", kFirst}, {"keep", Sizes{1}}}, {x});
  ASSERT_EQ(results.size(), 1);
  EXPECT_EQ(numbers_in(results[0]), (Numbers{1, 0, 1, 0}));
}

TEST_F(LibTorch, AQuantizedTensorKeepsItsScaleBetweenCalls) {
  const Attributes quantize{{"target", "aten::quantize_per_tensor"},
                            {"self", kFirst},
                            {"scale", 0.5},
                            {std::string("zero_point"), 10},
                            {"dtype", DType::QUInt8}};
  const Attributes dequantize{{"target", "aten::dequantize"}, {"overload", "self"}, {"self", kFirst}};
  const Tensor quantized = run(quantize, {x})[0];
  EXPECT_EQ(numbers_in(run(dequantize, {quantized})[0]), numbers_in(x));
  EXPECT_EQ(inferred(dequantize, {quantized.type}), "f32[2,2]");
}

TEST_F(LibTorch, InfersWhichSizesOnlyARunTells) {
  EXPECT_EQ(inferred({{"target", "aten::cummax"}, {"self", kFirst}, {"dim", 0}}, {floats({5, 3})}),
            "f32[5,3] i64[5,3]");
  EXPECT_EQ(inferred({{"target", "aten::nonzero"}, {"self", kFirst}}, {floats({5, 3})}), "i64[?,2]");
  EXPECT_EQ(inferred({{"target", "aten::t"}, {"self", kFirst}}, {floats({kUnknownDim, 3})}), "f32[3,?]");
  const Attributes slice{{"target", "aten::slice"},
                         {"overload", "Tensor"},
                         {"self", kFirst},
                         {"start", kSecond},
                         {"end", kSecond}};
  EXPECT_EQ(inferred(slice, {floats({5, 3}), {DType::Int64, {}, {}}}), "f32[?,3]");
}

TEST_F(LibTorch, KnowsWhichOpsAreRandom) {
  EXPECT_TRUE(runtime->effects("aten::rand_like", "").value_or(ForeignEffects{}).is_random);
  EXPECT_FALSE(runtime->effects("aten::relu", "").value_or(ForeignEffects{.is_random = true}).is_random);
}

TEST_F(LibTorch, FailuresAreOneSentence) {
  EXPECT_PRED2(matches_glob, "*reaches files*",
               failure({{"target", "aten::from_file"}, {std::string("filename"), "absent.bin"}}));
  for (const char* target : {"aten::save", "image::write_file", "c10d::send"})
    EXPECT_PRED2(matches_glob, "*reaches files*", failure({{"target", target}}));
  EXPECT_PRED2(matches_glob, "*no op absent::op*--load-ops*", failure({{"target", "absent::op"}}));
  EXPECT_EQ(failure({{"target", "aten::mm"}, {"self", kFirst}}), "its argument 'mat2' is missing");
  EXPECT_EQ(failure({{"target", "aten::view"}, {"self", kFirst}, {"size", Sizes{3}}}),
            "shape '[3]' is invalid for input of size 4");
  EXPECT_THROW(runtime->load_ops("absent.so"), Error);
}

TEST_F(LibTorch, RunsACustomOpOnceItsLibraryIsLoaded) {
  EXPECT_FALSE(runtime->effects("sample::count_and_double", ""));
  runtime->load_ops(test::bin_dir() + "/../lib/libspanlight_sample_ops.so");
  EXPECT_EQ(runtime->effects("sample::count_and_double", "").value_or(ForeignEffects{}).written,
            std::vector<std::string>{"calls"});

  const Attributes call{{"target", "sample::count_and_double"},
                        {std::string("x"), kFirst},
                        {std::string("calls"), kSecond},
                        {"writes", Attribute::List{"calls"}}};
  const Tensor calls = Tensor::from_values(DType::Int64, {1}, {4});
  EXPECT_EQ(inferred(call, {x.type, calls.type}), "f32[2,2]");
  const auto results = run(call, {x, calls});
  EXPECT_EQ(numbers_in(results.at(0)), (Numbers{2, -4, 6, -8}));
  EXPECT_EQ(numbers_in(results.at(1)), Numbers{5});
  EXPECT_EQ(numbers_in(calls), Numbers{4});
}

}  // namespace
}  // namespace spanlight
