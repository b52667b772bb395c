// What the session tells of passes, code, tensors and inputs.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "app/session/session.h"
#include "app/tensors/tensor_report.h"
#include "app/tensors/tensor_values.h"
#include "codegen/offload/dnnl/backend.h"
#include "core/protocol/story.h"
#include "importer/formats/npz.h"
#include "tests/app/shell.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

ModelOptions stack() { return {.path = session_model("stack.pt2")}; }

/// As the window gets it.
template <typename Body>
Body sent(const Body& body) {
  return std::get<Body>(decode_reply(encode(Reply{1, body})).body);
}

std::vector<float> floats_of(const Tensor& tensor) {
  return {tensor.elements<float>().begin(), tensor.elements<float>().end()};
}

Tensor expected(const std::string& name) {
  const std::vector<NamedTensor> arrays = read_arrays(session_model("stack.npz"));
  return std::ranges::find(arrays, name, &NamedTensor::name)->tensor;
}

/// The first node of an op.
const Node& node_of(Session& session, const StageRequest& stage, const std::string& op) {
  for (const NodePtr& node : session.stage(stage).nodes()) {
    if (node->label() == op) return *node;
  }
  fail("There is no ", op);
}

Tensor saved(Session& session, TensorRequest request) {
  request.save_path = scratch("значения 1.npy");
  session.tensor(std::get<TensorRequest>(decode_request(encode(Request{1, request})).body));
  return read_arrays(request.save_path).at(0).tensor;
}

TEST(Passes, AccountForEveryNodeAndTellWhereANormWent) {
  Session session;
  const PassReport report = sent(session.passes({stack()}));
  for (const PassRecord& pass : report.passes) {
    EXPECT_NE(pass.description, "");
    if (pass.state != PassRecord::State::Ran) continue;
    std::set<NodeId> nodes;
    for (const Node* node : session.stage({stack(), pass.stage_before}).all_nodes()) nodes.insert(node->id);
    for (const DroppedNode& dropped : pass.dropped) EXPECT_EQ(nodes.erase(dropped.node), 1U) << pass.name;
    nodes.insert(pass.added.begin(), pass.added.end());
    EXPECT_EQ(std::ssize(nodes), pass.nodes_after) << pass.name;
    for (const Node* node : session.stage({stack(), pass.name}).all_nodes())
      EXPECT_TRUE(nodes.contains(node->id));
    EXPECT_TRUE(pass.name != "place" || !pass.changed.empty());
  }
  const auto story = [&](const char* op) {
    std::vector<std::string> lines;
    const std::vector<SpanId> spans = node_of(session, {stack(), "imported"}, op).spans;
    for (const StoryLine& line : story_of(report, spans, session.open(stack()).info.origins))
      lines.push_back(line.text);
    return lines;
  };
  EXPECT_THAT(story("batch_norm"), ElementsAre("batch_norm folded into conv by fold_batch_norm"));
  EXPECT_THAT(story("conv2d"), Contains("batch_norm of norm folded into conv by fold_batch_norm"));
}

TEST(Passes, SayWhyTheyDidNotRun) {
  ModelOptions model = stack();
  model.optimization = 1;
  model.disabled_passes = {"fuse"};
  const PassReport report = Session().passes({model});
  const auto pass = [&](const std::string& name) {
    return *std::ranges::find(report.passes, name, &PassRecord::name);
  };
  EXPECT_EQ(pass("fuse").state, PassRecord::State::Disabled);
  EXPECT_EQ(pass("fold_batch_norm").state, PassRecord::State::AboveLevel);
  EXPECT_EQ(pass("match_patterns").state, PassRecord::State::NotNeeded);
  EXPECT_TRUE(pass("fuse").can_be_disabled);
  EXPECT_FALSE(pass("place").can_be_disabled);
}

TEST(KernelCode, HasTheFormsOfItsDeviceOrSaysWhatItCalls) {
  ModelOptions model = stack();
  model.placements = placements({"first=cuda:7", "third=opencl:7"});
  model.offloads = offloads({"conv=dnnl", "second=libtorch"});
  Session session;
  std::map<std::string, std::vector<std::string>> forms;
  for (const Group& group : session.stage({model, "final"}).groups()) {
    const KernelCode code = sent(session.code({model, group.name}));
    std::vector<std::string> names;
    for (const CodeText& text : code.forms) names.push_back(text.text.empty() ? "" : text.form.name);
    forms[cat(code.device, ' ', code.backend)] = names;
    EXPECT_EQ(code.is_target_assumed, code.device != "cpu:0");
    if (code.backend == kNative) continue;
    EXPECT_THAT(code.forms[0].text, HasSubstr(code.backend == kDnnl ? "dnnl.conv2d" : "aten::linear"));
  }
  EXPECT_THAT(forms["cpu:0 native"], ElementsAre("schedule", "loops", "llvm", "asm"));
  EXPECT_THAT(forms["cuda:7 native"], ElementsAre("schedule", "loops", "llvm", "ptx"));
  EXPECT_THAT(forms["opencl:7 native"], ElementsAre("schedule", "loops", "opencl"));
  EXPECT_THAT(forms["cpu:0 dnnl"], ElementsAre("call"));
  EXPECT_THAT(forms["cpu:0 libtorch"], ElementsAre("call"));
  EXPECT_THAT(error_of([&] { session.code({model, "absent"}); }), HasSubstr("no kernel 'absent'"));
}

TEST(KernelCode, IsWhatEmitWrites) {
  Session session;
  const std::string kernel = session.stage({stack(), "final"}).groups().front().name;
  const std::vector<std::string> extensions{"txt", "loops", "ll", "s"};
  const std::vector<CodeText> forms = session.code({stack(), kernel}).forms;
  for (size_t index = 0; index < extensions.size(); ++index) {
    const Outcome outcome =
        spanlight(cat("emit ", stack().path, " --as ", forms.at(index).form.name, " -o ", scratch("code")));
    const size_t name = outcome.out.find(cat('_', kernel, '.', extensions[index]));
    ASSERT_NE(name, std::string::npos) << outcome.out;
    const size_t start = outcome.out.rfind(' ', name) + 1;
    EXPECT_EQ(take_file(scratch("code/" + outcome.out.substr(start, outcome.out.find(' ', name) - start))),
              forms[index].text);
  }
}

TEST(Tensors, OfAKernelAreInLogicalOrderWhateverTheLayout) {
  Session session;
  const Node& relu = node_of(session, {stack(), "final"}, "relu");
  ASSERT_FALSE(same_arrangement(relu.type(), relu.type().plain()));
  const std::vector<float> values = floats_of(expected("relu"));
  const TensorRequest request{.model = stack(), .value = relu.value(), .window = {{1, 3, 5, 2}, 1, 2, 2, 9}};
  EXPECT_THAT(floats_of(saved(session, request)), Pointwise(FloatNear(1e-5), values));

  const TensorReport report = sent(session.tensor(request));
  EXPECT_EQ(to_string(report.type), "f32[2,20,7,5]");
  EXPECT_EQ(report.zeros, std::ranges::count(values, 0));
  EXPECT_NEAR(report.maximum, std::ranges::max(values), 1e-5);
  EXPECT_NEAR(report.mean, std::accumulate(values.begin(), values.end(), 0.0) / values.size(), 1e-5);
  const auto at = [&](size_t channel, size_t row) { return values[((((20 + channel) * 7) + row) * 5) + 2]; };
  EXPECT_THAT(report.slice.values, Pointwise(testing::DoubleNear(1e-5),
                                             std::vector<double>{at(3, 5), at(3, 6), at(4, 5), at(4, 6)}));

  const Value in_source = node_of(session, {stack(), "source"}, "aten::relu").value();
  EXPECT_THAT(floats_of(saved(session, {.model = stack(), .stage = "source", .value = in_source})),
              Pointwise(FloatNear(1e-5), values));
  EXPECT_TRUE(session.tensor({.model = stack(), .stage = "source", .value = in_source}).notes.empty());
}

TEST(Tensors, ThatNoKernelStoresComeFromLibTorchAndSaySo) {
  Session session;
  const TensorRequest request{.model = stack(),
                              .stage = "imported",
                              .value = node_of(session, {stack(), "imported"}, "conv2d").value()};
  EXPECT_THAT(floats_of(saved(session, request)), Pointwise(FloatNear(1e-5), floats_of(expected("conv"))));
  EXPECT_THAT(session.tensor(request).notes, ElementsAre(HasSubstr("LibTorch's values")));
  const Value product = node_of(session, {stack(), "final"}, "matmul").value();
  EXPECT_THAT(error_of([&] { session.tensor({.model = stack(), .value = product}); }),
              HasSubstr("only inside the kernel"));
}

TEST(Tensors, OfWeightsAreUnpacked) {
  Session session;
  const std::vector<float> weight = floats_of(expected("weight"));
  EXPECT_EQ(floats_of(saved(session, {stack(), "first.weight"})), weight);
  const Value packed = node_of(session, {stack(), "final"}, "matmul").inputs[1];
  ASSERT_GT(session.stage({stack(), "final"}).type(packed).layout.panel, 0);
  const std::vector<float> transposed = floats_of(saved(session, {.model = stack(), .value = packed}));
  ASSERT_EQ(transposed.size(), weight.size());
  for (size_t index = 0; index < weight.size(); ++index)
    EXPECT_EQ(transposed[(index % 20 * 37) + (index / 20)], weight[index]);

  const ModelOptions checkpoint{.path = fixture_dir("command_models") + "/weights.pth"};
  EXPECT_EQ(to_string(session.tensor({checkpoint, "head.weight"}).type), "f32[2,5]");
  EXPECT_THAT(error_of([&] { session.tensor({checkpoint, "tail"}); }),
              HasSubstr("no parameter or buffer 'tail'"));
  EXPECT_EQ(saved(session, {{.path = session_model("stack_bfloat16.pt2")}, "first.bias"}).type.dtype,
            DType::Float32);
}

TEST(Tensors, SumUpOnlyFiniteElementsAndSpellEachExactly) {
  const Tensor tensor = Tensor::from_values(DType::Float32, {7}, {NAN, -INFINITY, 0, 0.1, 4, 4, -4});
  TensorReport made = summarise_tensor(tensor, 4);
  made.slice = slice_tensor(tensor, {.columns = 4});
  const TensorReport report = sent(made);
  EXPECT_EQ(std::tuple(report.nans, report.infinities, report.zeros, report.minimum, report.maximum),
            std::tuple(1, 1, 1, -4, 4));
  EXPECT_NEAR(report.deviation, std::sqrt((48.01 / 5) - (0.82 * 0.82)), 1e-5);
  EXPECT_THAT(report.histogram, ElementsAre(1, 0, 2, 2));
  EXPECT_THAT(report.slice.texts, ElementsAre("nan", "-inf", "0", "0.1"));
  EXPECT_TRUE(std::isnan(report.slice.values[0]) && std::isinf(report.slice.values[1]));

  EXPECT_EQ(
      sent(summarise_tensor(Tensor::from_values(DType::Float64, {2}, {-1.7e308, 1.7e308}), 2)).deviation,
      1.7e308);
  EXPECT_THAT(slice_tensor(Tensor::from_values(DType::Bool, {}, {1}), {}).texts, ElementsAre("1"));
  const Tensor empty = Tensor::allocate({DType::Float32, {0, 3, 3}, {}});
  EXPECT_TRUE(slice_tensor(empty, {}).values.empty() && summarise_tensor(empty, 4).histogram.empty());
  EXPECT_THAT(error_of([&] { slice_tensor(empty, {.row_axis = 3}); }), HasSubstr("no axis 3"));
}

TEST(Tensors, ReadEveryFloat8AsPyTorchDoes) {
  const std::vector<NamedTensor> tables = read_arrays(session_model("float8.npz"));
  for (const size_t kind : {0, 1}) {
    const Tensor bits = Tensor::allocate({kind == 0 ? DType::Float8E4M3 : DType::Float8E5M2, {256}, {}});
    std::iota(bits.elements<uint8_t>().begin(), bits.elements<uint8_t>().end(), 0);
    EXPECT_THAT(floats_of(in_native_dtype(bits)),
                Pointwise(testing::NanSensitiveFloatEq(), floats_of(tables[kind].tensor)));
  }
}

TEST(Inputs, ComeFromASeedOrFromAnArrayEach) {
  Session session;
  const ModelOptions plain{.path = fixture_dir("command_models") + "/model.pt2"};
  const auto logits = [&](const ModelOptions& model) {
    return floats_of(session.run({model, 1}).outputs[0]);
  };
  const auto seeded = [&](uint64_t seed) {
    ModelOptions model = plain;
    model.seed = seed;
    return logits(model);
  };
  EXPECT_NE(seeded(0), logits(plain));
  EXPECT_NE(seeded(1), seeded(1 + (uint64_t{1} << 32U)));
  const std::vector<float> first = seeded(7);
  EXPECT_NE(seeded(8), first);
  EXPECT_EQ(seeded(7), first);

  ModelOptions model = plain;
  model.inputs_path = fixture_dir("command_models") + "/ordered.npz";
  const std::vector<float> answer = logits(model);
  const std::vector<NamedTensor> arrays = read_arrays(model.inputs_path);
  const std::string image = scratch("a=b.npy");
  const std::string offset = scratch("offset.npy");
  write_npy(image, arrays[0]);
  write_npy(offset, arrays[1]);
  model.inputs_path.clear();
  for (const auto& files : {std::vector{image, offset}, {offset, "image=" + image}, {"1=" + offset, image}}) {
    model.input_files = files;
    EXPECT_EQ(logits(model), answer);
  }
  write_npy(offset, {"offset", Tensor::from_values(DType::Float32, {2}, {9, 9})});
  EXPECT_NE(logits(model), answer) << "A file that changes is read again";
  const std::vector<float> changed = logits(model);
  model.input_files = {"offset=" + offset, fixture_dir("command_models") + "/ordered.npz"};
  EXPECT_EQ(logits(model), changed) << "A named file wins over an archive";
  model.input_files = {image, offset, offset};
  EXPECT_THAT(error_of([&] { logits(model); }), HasSubstr("one array too many"));
}

}  // namespace
}  // namespace spanlight::test
