#include <gtest/gtest.h>

#include <filesystem>

#include "codegen/offload/libtorch/runtime.h"
#include "core/support/text.h"
#include "importer/formats/read_model.h"
#include "importer/formats/torchscript/reader.h"
#include "tests/importer/formats/listing.h"
#include "tests/importer/formats/made_files.h"
#include "tests/support/any_names.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using Numbers = std::vector<double>;

std::string fixture(const std::string& name) { return cat(fixture_dir("scripted_files"), '/', name, ".pt"); }
SourceModel scripted(const std::string& name) {
  return read_model(fixture(name), {.torchscript = read_torchscript});
}

TEST(TorchScript, KeepsTheContainersInALayersPath) {
  for (const std::string kind : {"traced", "scripted"}) {
    SCOPED_TRACE(kind);
    const SourceModel model = scripted(kind);
    EXPECT_EQ(model.info.format, "TorchScript, " + kind);
    EXPECT_EQ(model.traced, kind == "traced");
    EXPECT_EQ(places_of(model), (Lines{"aten::relu_0 in blocks.0/act", "aten::linear_0 in blocks.0/dense",
                                       "aten::relu_1 in blocks.0/act@1", "aten::relu_2 in blocks.1/act",
                                       "aten::linear_1 in blocks.1/dense", "aten::relu_3 in blocks.1/act@1",
                                       "aten::add_0", "aten::cat_0", "prim::DictConstruct_0"}));
    EXPECT_EQ(ports_of(model.info.inputs), Lines{model.traced ? "x: f32[2,4]" : "x"});
    EXPECT_EQ(ports_of(model.info.outputs), (Lines{"logits", "hidden"}));
    EXPECT_EQ(model.info.origins[*model.info.origins.find_scope("blocks.1.dense")].class_name, "Linear");
    EXPECT_EQ(numbers_of(weight_named(model, "blocks.0.dense.weight").load()).at(1), 4);
    EXPECT_EQ(weight_named(model, "blocks.0.dense.bias").key, weight_named(model, "blocks.1.dense.bias").key);
  }
}

TEST(TorchScript, FindsTheUsersLine) {
  const SourceLine line = span_named(scripted("scripted"), "aten::relu_0").line;
  EXPECT_EQ(line.code, "return self.act(self.dense(self.act(x)))");
  EXPECT_TRUE(line.file.ends_with("common_models.py"));
  EXPECT_EQ(span_named(scripted("traced"), "aten::relu_0").line.line, line.line);
}

TEST(TorchScript, GroupsAFrozenModelByLine) {
  const SourceModel model = scripted("frozen");
  EXPECT_EQ(model.info.format, "TorchScript, frozen");
  EXPECT_TRUE(problems_of(model).at(0).starts_with("Freezing erased"));
  for (const char* source : {"aten::linear_1", "aten::cat_0"}) {
    const Span& span = span_named(model, source);
    EXPECT_EQ(model.info.origins[span.scope].path,
              cat(std::filesystem::path(span.line.file).filename().string(), ':', span.line.line));
  }
}

TEST(TorchScript, FlattensArguments) {
  const SourceModel model = scripted("arguments");
  EXPECT_EQ(ports_of(model.info.inputs), (Lines{"images", "both.0", "both.1", "count: i64[]"}));
  EXPECT_EQ(ports_of(model.info.outputs), (Lines{"low", "high"}));
  EXPECT_EQ(calls_of(model),
            (Lines{"aten::Int.Tensor(a=count) -> count_1", "aten::stack(tensors=[images], dim=0) -> stack",
                   "aten::mul.Scalar(self=stack, other=2) -> mul",
                   "aten::add.Scalar(self=both.1, other=count_1, alpha=1) -> add"}));
  EXPECT_EQ(to_string(*model.whole_model_call),
            "target=torchscript::module, module=<Arguments>, images=[$0], both=[$1,$2], count=$3");
  EXPECT_EQ(ports_of(scripted("nested").info.inputs),
            (Lines{"images.0: f32[2,4]", "images.1: f32[4]", "named.bias: f32[4]"}));
}

TEST(TorchScript, FollowsWritesToAttributes) {
  EXPECT_EQ(
      calls_of(scripted("stateful")),
      (Lines{"aten::add.Tensor(self=total, other=x, alpha=1) -> add", "aten::Bool.Tensor(a=x) -> Bool",
             "prim::ListConstruct(0=4) -> container",
             "prim::Loop(0=9223372036854775807, 1=Bool, 2=x) -> x0_1",
             "  aten::view(self=x0, size=container) -> view",
             "  aten::linear(input=view, weight=cell.weight, bias=cell.bias) -> linear",
             "  aten::append.t(self=container, el=1) -> append", "  aten::Bool.Tensor(a=linear) -> Bool_1",
             "aten::Bool.Tensor(a=x0_1) -> Bool_2", "prim::If(0=Bool_2)",
             "  prim::SetAttr(0=<>, 1=true, name=seen)", "aten::mul.Tensor(self=x0_1, other=add) -> mul"}));
}

TEST(TorchScript, GivesASharedModuleOneState) {
  const SourceModel model = scripted("shared");
  EXPECT_EQ(places_of(model), (Lines{"aten::add_0 in first", "aten::add_1 in second", "aten::mul_0"}));
  EXPECT_EQ(calls_of(model).at(1), "aten::add.Tensor(self=add, other=x, alpha=1) -> add_1");
}

TEST(TorchScript, UnpacksQuantizedWeights) {
  const SourceModel dynamic = scripted("dynamic");
  EXPECT_EQ(
      calls_of(dynamic).at(0),
      "quantized::linear_dynamic(X=input, W_prepack=<0._packed_params._packed_params>, reduce_range=true, "
      "weight=0.weight, weight_scale=1, weight_zero_point=0, bias=0.bias) -> Y2");
  EXPECT_EQ(numbers_of(weight_named(dynamic, "0.weight").load()), (Numbers{127, -128, 2, 3}));

  const SourceModel fixed = scripted("static");
  EXPECT_EQ(places_of(fixed), (Lines{"aten::quantize_per_tensor_0 in quant",
                                     "quantized::conv2d_0 in module/0", "aten::flatten_0 in module/1",
                                     "quantized::linear_0 in module/2", "aten::dequantize_0 in dequant"}));
  EXPECT_EQ(to_string(weight_named(fixed, "module.0.weight").type), "i8[3,2,1,1]");
  EXPECT_NE(fixed.body->nodes.at(1).arguments.find(std::string("weight_scale")), nullptr);
  EXPECT_EQ(to_string(weight_named(scripted("dynamic_lstm"), "0._all_weight_values.0.weight_1").type),
            "i8[12,3]");
}

TEST(TorchScript, OpensWithoutItsCustomOps) {
  // Twice, since the first reading must leave no stand-in behind.
  for (int round = 0; round < 2; ++round) {
    const SourceModel model = scripted("custom_ops");
    EXPECT_EQ(calls_of(model).at(1), "fixtures::halves(0=linear, 1=2) -> low, high");
    EXPECT_EQ(model.info.problems.at(0).remedy, Remedy::LoadOps);
    EXPECT_TRUE(
        problems_of(model).at(0).starts_with("The model needs the ops fixtures::blend, fixtures::halves,"));
    EXPECT_FALSE(model.whole_model_call);
  }
  const SourceModel tree = scripted("custom_text_op");
  EXPECT_FALSE(tree.body);
  EXPECT_TRUE(tree.info.origins.find_scope("dense"));
  EXPECT_EQ(tree.info.problems.at(0).remedy, Remedy::LoadOps);
}

TEST(TorchScript, LoadsAGpuModelOnTheCpu) {
  const SourceModel model = scripted("on_gpu");
  EXPECT_EQ(model.info.saved_device, "cuda:0");
  EXPECT_EQ(numbers_of(weight_named(model, "shift").load()), (Numbers{1, 1, 1, 1}));
}

TEST(TorchScript, ShowsTheTreeOfAModuleWithoutForward) {
  const SourceModel model = scripted("no_forward");
  EXPECT_FALSE(model.body);
  EXPECT_TRUE(model.info.origins.find_scope("0"));
  EXPECT_EQ(model.info.problems.at(0).severity, Severity::Error);
}

TEST(TorchScript, ExplainsAFileThatLibTorchRefuses) {
  for (const char* name : {"newer", "optimized"}) {
    const std::string message = error_of([name] { scripted(name); });
    EXPECT_PRED2(matches_glob, "LibTorch cannot load '*': ?*; *export the model as a .pt2.", message);
    EXPECT_FALSE(matches_glob("*. *", message) || matches_glob("*\n*", message)) << message;
  }
}

TEST(TorchScript, RefusesCallsThatDoubleWithoutInliningThem) {
  EXPECT_PRED2(matches_glob, "*limit of 1000000 nodes*", error_of([] { scripted("doubling"); }));
}

/// These models would create the file `marker` in the working folder.
class Trust : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(folder_);
    std::filesystem::current_path(folder_);
  }
  void TearDown() override {
    EXPECT_TRUE(std::filesystem::is_empty(folder_));
    std::filesystem::current_path(earlier_);
    std::filesystem::remove_all(folder_);
  }

 private:
  std::filesystem::path earlier_ = std::filesystem::current_path();
  std::filesystem::path folder_ = ScratchFile().path() + " folder";
};

TEST_F(Trust, CodeThatRunsOnLoadingTouchesNoFile) {
  EXPECT_PRED2(matches_glob, "*runs code as it is loaded*aten::save reaches files*",
               error_of([] { scripted("saves_on_load"); }));
}

TEST_F(Trust, TheInterpreterTouchesNoFile) {
  for (const char* name : {"saves_on_run", "maps_on_run"}) {
    const SourceModel model = scripted(name);
    const ForeignFunction whole = make_libtorch_runtime()->prepare(model.whole_model_call.value());
    EXPECT_PRED2(matches_glob, "*reaches files*",
                 error_of([&] { whole({Tensor::from_values(DType::Float32, {1}, {1})}); }));
  }
}

TEST_F(Trust, TypingAnOpTouchesNoFile) {
  const Attributes call =
      attributes_of({{"target", "aten::from_file"}, {"filename", "marker"}, {"shared", true}, {"size", 1}});
  EXPECT_PRED2(matches_glob, "*reaches files*", error_of([&] { make_libtorch_runtime()->infer(call, {}); }));
}

}  // namespace
}  // namespace spanlight::test
