// The comparison with LibTorch: that it finds a planted fault, and nothing where there is none.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "app/backends/torch_module.h"
#include "app/program/load.h"
#include "app/session/session.h"
#include "app/verify/comparison.h"
#include "app/verify/verify.h"
#include "importer/formats/read_model.h"
#include "tests/app/shell.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::HasSubstr;

std::string verify_model(const std::string& name) {
  return cat(fixture_dir("verify_models"), '/', name, ".pt2");
}

/// Changes a kernel's result. It is told how often the kernel has run.
using Fault = std::function<void(const Tensor& result, int turn)>;
using KernelFilter = std::function<bool(const KernelSource&)>;

class FaultyKernel final : public Kernel {
 public:
  FaultyKernel(std::shared_ptr<const Kernel> kernel, TensorType type, Fault fault)
      : kernel_(std::move(kernel)), type_(std::move(type)), fault_(std::move(fault)) {}

  void run(std::span<std::byte* const> buffers, ThreadPool& pool) const override {
    kernel_->run(buffers, pool);
    fault_({type_, {buffers.back(), [](std::byte*) {}}}, turn_++);
  }

 private:
  std::shared_ptr<const Kernel> kernel_;
  TensorType type_;
  Fault fault_;
  mutable int turn_ = 0;
};

class FaultyDevice final : public Device {
 public:
  FaultyDevice(std::shared_ptr<Device> device, KernelFilter is_faulty, Fault fault)
      : device_(std::move(device)), is_faulty_(std::move(is_faulty)), fault_(std::move(fault)) {}

  Target target() const override { return device_->target(); }

  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                  const Progress& progress) override {
    auto kernels = device_->load(artifacts, pool, progress);
    for (size_t index = 0; index < artifacts.size(); ++index) {
      const Graph& body = artifacts[index].source.body;
      if (is_faulty_(artifacts[index].source))
        kernels[index] = std::make_shared<FaultyKernel>(kernels[index], body.type(body.outputs()[0]), fault_);
    }
    return kernels;
  }

 private:
  std::shared_ptr<Device> device_;
  KernelFilter is_faulty_;
  Fault fault_;
};

Session faulty_session(const KernelFilter& is_faulty, const Fault& fault) {
  return Session({}, [=](const VirtualDevice& device, Backend backend) {
    return std::make_shared<FaultyDevice>(open_device(device, backend), is_faulty, fault);
  });
}

/// The kernels with this op, and with rows of `width` elements if that is given.
KernelFilter kernels_of(const char* op, std::optional<int64_t> width = {}) {
  return [=](const KernelSource& source) {
    return std::ranges::any_of(source.body.nodes(), [&](const NodePtr& node) {
      return node->is(op) && (!width || node->type().shape.back() == width);
    });
  };
}

/// Spoils the float32 products whose rows have `width` elements.
Session faulty_session(int64_t width, const std::function<void(float* result, int turn)>& fault) {
  return faulty_session(kernels_of("matmul", width), [fault](const Tensor& result, int turn) {
    fault(result.elements<float>().data(), turn);
  });
}

/// Verifies with a LibTorch of the test's making.
VerifyReport verify_against(
    const std::string& path,
    const std::function<std::unique_ptr<Reference>(const SourceModel&, ReferenceOptions)>& start) {
  Session session;
  const ModelOptions model{.path = path};
  const ModelInfo& info = session.open(model).info;
  const SourceModel source = read_model(path, {});
  const std::vector<Tensor> inputs = choose_inputs(source, model).values;
  const auto program =
      load_program(session.final_graph(model), info.origins,
                   {1, open_device, []() -> ForeignRuntime& { return *torch_module().runtime; }});
  return verify_run(
      {.program = *program, .info = info, .inputs = inputs, .start_reference = [&](ReferenceOptions options) {
         options.inputs = inputs;
         return start(source, std::move(options));
       }});
}

std::string layer_of(Session& session, const ModelOptions& model, const Comparison& kernel) {
  return session.open(model).info.origins.name(kernel.spans.at(0));
}

int64_t count_of(const std::vector<Comparison>& comparisons, Verdict verdict) {
  return std::ranges::count(comparisons, verdict, &Comparison::verdict);
}

TEST(Verify, NamesTheLayerOfAPlantedFault) {
  for (const char* backend : {"native", "dnnl"}) {
    SCOPED_TRACE(backend);
    const ModelOptions model{.path = session_model("stack.pt2"), .offloads = offloads({backend})};
    Session session = faulty_session(11, [](float* result, int) { result[13] += 0.01F; });
    const VerifyReport report = session.verify({model});
    EXPECT_FALSE(report.passed);
    ASSERT_TRUE(report.first_divergence);
    const Comparison& first = report.kernels[*report.first_divergence];
    EXPECT_EQ(layer_of(session, model, first), "second");
    EXPECT_EQ(to_string(first.backend), backend);
    EXPECT_EQ(first.mismatches, 1);
    EXPECT_NEAR(first.max_absolute_error, 0.01, 1e-4);
    EXPECT_THAT(first.detail, HasSubstr("at [0,1,2]"));
    EXPECT_THAT(report.summary, HasSubstr("The first layer that diverges from LibTorch is second"));
    EXPECT_FALSE(report.first_nan);
    EXPECT_EQ(count_of(report.kernels, Verdict::Diverges), 1);
    EXPECT_EQ(report.outputs.at(0).verdict, Verdict::Diverges);
  }
}

void add_five_percent(const Tensor& result, int /*turn*/) {
  for (int64_t at = 0; at < result.type.elements(); ++at) result.set_number(at, result.number(at) * 1.05);
}

TEST(Verify, FindsAFaultOfFivePercentInAnyKernelAndDtype) {
  for (const char* dtype : {"float64", "float32", "float16", "bfloat16"}) {
    const ModelOptions model{.path = verify_model(cat("block_", dtype))};
    const VerifyReport sound = Session().verify({model});
    EXPECT_TRUE(sound.passed) << dtype << ": " << sound.summary;
    EXPECT_GE(count_of(sound.kernels, Verdict::Matches), 7) << dtype;
    for (const Comparison& kernel : sound.kernels) {
      SCOPED_TRACE(cat(dtype, ' ', kernel.name));
      const auto is_faulty = [&](const KernelSource& source) { return source.name == kernel.name; };
      const VerifyReport report = faulty_session(is_faulty, add_five_percent).verify({model});
      ASSERT_TRUE(report.first_divergence);
      // A kernel within one PyTorch op is judged with the next.
      if (kernel.verdict == Verdict::NoCounterpart) continue;
      EXPECT_EQ(report.kernels[*report.first_divergence].name, kernel.name);
      EXPECT_EQ(count_of(report.kernels, Verdict::Diverges), 1);
    }
  }
}

TEST(Verify, JudgesEveryKernelUnderAPrecisionRule) {
  for (const char* name : {"images", "transformer", "control"}) {
    for (const char* precision : {"bfloat16", "float16", "int8", "w8", "w4"}) {
      for (const int level : {0, 2}) {
        SCOPED_TRACE(cat(name, " in ", precision, " at -O", level));
        ModelOptions model = precision_model(name, {precision});
        model.optimization = level;
        const VerifyReport report = Session().verify({model});
        EXPECT_TRUE(report.passed) << report.summary;
        EXPECT_EQ(count_of(report.kernels, Verdict::Matches), std::ssize(report.kernels));
        EXPECT_THAT(report.summary, HasSubstr("Precision costs the most in"));
        const Comparison& output = report.outputs.at(0);
        EXPECT_EQ(output.verdict, Verdict::NotComparable);
        EXPECT_GT(output.error, 0);
        EXPECT_THAT(output.detail, HasSubstr("% from PyTorch's"));
      }
    }
  }
}

TEST(Verify, FindsAFaultOfFivePercentUnderAPrecisionRule) {
  for (const ModelOptions& model :
       {precision_model("images", {"int8", "mix=saved"}), precision_model("bottleneck", {"int8"}),
        precision_model("images", {"bfloat16"}),
        precision_model("transformer", {"float16", "qkv=int8", "out=w8", "mlp.1=w4"}),
        precision_model("transformer_bfloat16", {"float32", "mlp=int8"})}) {
    // With those that compute constants, whose faults show in the kernels that read them.
    std::set<std::string> names;
    const auto note_name = [&](const KernelSource& source) {
      names.insert(source.name);
      return false;
    };
    Session sound = faulty_session(note_name, {});
    sound.open(model);
    // Calibration has had kernels of its own.
    names.clear();
    const VerifyReport sound_report = sound.verify({model});
    ASSERT_TRUE(sound_report.passed) << sound_report.summary;
    const std::vector<Comparison>& kernels = sound_report.kernels;
    ASSERT_GT(names.size(), kernels.size());
    for (const std::string& name : names) {
      SCOPED_TRACE(cat(model.path, ' ', model.precisions[0].precision, ' ', name));
      bool is_armed = false;
      const auto is_faulty = [&](const KernelSource& source) { return is_armed && source.name == name; };
      // A mask of zeros and infinities is none the worse for it.
      bool has_changed = false;
      const Fault fault = [&](const Tensor& result, int turn) {
        const Tensor before = result.clone();
        add_five_percent(result, turn);
        has_changed |= !std::ranges::equal(before.elements<std::byte>(), result.elements<std::byte>());
      };
      Session session = faulty_session(is_faulty, fault);
      session.open(model);
      is_armed = true;
      const VerifyReport report = session.verify({model});
      EXPECT_EQ(report.first_divergence.has_value(), has_changed);
      EXPECT_TRUE(has_changed || name.starts_with("arange"));
      if (!report.first_divergence || std::ranges::count(kernels, name, &Comparison::name) == 0) continue;
      EXPECT_EQ(report.kernels[*report.first_divergence].name, name);
    }
  }
}

TEST(Verify, FollowsALoopUnderAPrecisionRule) {
  const ModelOptions model = precision_model("control", {"step=bfloat16"});
  const Fault second_turn = [](const Tensor& result, int turn) {
    if (turn == 1) add_five_percent(result, turn);
  };
  const KernelFilter is_step = [](const KernelSource& source) {
    return kernels_of("matmul")(source) && kernels_of("abs")(source);
  };
  Session session = faulty_session(is_step, second_turn);
  const VerifyReport report = session.verify({model});
  ASSERT_TRUE(report.first_divergence);
  EXPECT_EQ(layer_of(session, model, report.kernels[*report.first_divergence]), "step");
  EXPECT_EQ(count_of(report.kernels, Verdict::Diverges), 1);
}

TEST(Verify, TakesNoCodeThatIsOffAwayFromATie) {
  const Fault nudge = [](const Tensor& result, int) {
    if (result.type.dtype != DType::UInt8) return;
    for (int64_t at = 0; at < 3; ++at) result.set_integer(at, result.integer(at) + 1);
  };
  const VerifyReport report =
      faulty_session(kernels_of("quantize"), nudge).verify({precision_model("images", {"second=int8"})});
  ASSERT_TRUE(report.first_divergence);
  EXPECT_EQ(report.kernels[*report.first_divergence].max_absolute_error, 1);
  EXPECT_EQ(count_of(report.kernels, Verdict::Diverges), 1);
}

TEST(Verify, FindsAnOverflowThatOnlyThePrecisionMakes) {
  EXPECT_FALSE(Session().verify({precision_model("loud", {"bfloat16"})}).first_infinity);
  Session session;
  const ModelOptions model = precision_model("loud", {"float16"});
  const VerifyReport report = session.verify({model});
  EXPECT_TRUE(report.passed) << report.summary;
  ASSERT_TRUE(report.first_infinity);
  const Comparison& first = report.kernels[*report.first_infinity];
  EXPECT_EQ(layer_of(session, model, first), "0");
  EXPECT_EQ(first.infinities, 32);
  EXPECT_EQ(first.reference_infinities, 0);
  EXPECT_THAT(report.summary, testing::StartsWith("The first infinity appears in 0"));
}

TEST(Verify, TakesAnyOrderOfEqualKeys) {
  for (const char* backend : {"native", "libtorch"}) {
    const VerifyReport report =
        Session().verify({{.path = verify_model("orders"), .offloads = offloads({backend})}});
    EXPECT_TRUE(report.passed) << backend << ": " << report.summary;
    EXPECT_GE(count_of(report.kernels, Verdict::Matches), 6) << backend;
  }
  const auto passes = [](const char* name, const std::function<void(std::span<int64_t>)>& change) {
    const Fault fault = [&](const Tensor& order, int) { change(order.elements<int64_t>()); };
    return faulty_session(kernels_of("argsort"), fault).verify({{.path = verify_model(name)}}).passed;
  };
  const auto swap_equal_keys = [](std::span<int64_t> order) { std::swap(order[0], order[1]); };
  EXPECT_TRUE(passes("sorting", swap_equal_keys));
  EXPECT_FALSE(passes("stable_sorting", swap_equal_keys));
  EXPECT_FALSE(passes("sorting", [](std::span<int64_t> order) { std::swap(order.front(), order.back()); }));
  EXPECT_FALSE(passes("sorting", [](std::span<int64_t> order) { order[0] = order[1]; }));
}

TEST(Verify, LetsFloat64DecideWhereLibTorchIsTheLessExact) {
  for (const char* name : {"sampling", "cancelling"}) {
    const VerifyReport report = Session().verify({{.path = verify_model(name)}});
    EXPECT_TRUE(report.passed) << name << ": " << report.summary;
    // Against LibTorch's own result, whose elements are about 1, this would fail.
    EXPECT_GT(report.outputs.at(0).max_absolute_error, 0.1) << name;
  }
}

TEST(Verify, FindsTheFirstInfinityThatNoMaskPutThere) {
  for (const char* direction : {"up", "down"}) {
    SCOPED_TRACE(direction);
    Session session;
    const VerifyReport masked = session.verify({{.path = verify_model(cat("small_", direction))}});
    EXPECT_TRUE(masked.passed) << masked.summary;
    EXPECT_FALSE(masked.first_infinity) << masked.summary;

    const ModelOptions model{.path = verify_model(cat("large_", direction))};
    const VerifyReport report = session.verify({model});
    EXPECT_TRUE(report.passed) << report.summary;
    ASSERT_TRUE(report.first_infinity && report.first_nan);
    EXPECT_EQ(layer_of(session, model, report.kernels[*report.first_infinity]), "wide");
    EXPECT_EQ(report.kernels[*report.first_infinity].infinities, 72);
    EXPECT_EQ(layer_of(session, model, report.kernels[*report.first_nan]), "norm");
    EXPECT_THAT(report.summary, testing::StartsWith("The first infinity appears in wide"));
  }
  const Json json = spanlight("verify --json " + verify_model("large_up")).json();
  EXPECT_EQ(json["first_infinity"]["layer"], "wide");

  Session faulty = faulty_session(37, [](float* result, int) { result[5] = -INFINITY; });
  EXPECT_THAT(faulty.verify({{.path = session_model("stack.pt2")}}).summary,
              HasSubstr("makes an infinity that LibTorch does not is first"));
}

TEST(Verify, FindsAnOverflowThatNoKernelStores) {
  for (const char* name : {"hidden_square", "hidden_product", "hidden_negative"}) {
    const VerifyReport report = Session().verify({{.path = verify_model(name)}});
    EXPECT_TRUE(report.passed) << name;
    EXPECT_THAT(report.summary, testing::StartsWith("The first infinity appears in")) << name;
  }
  for (const char* backend : {"native", "libtorch"}) {
    const VerifyReport report =
        Session().verify({{.path = verify_model("masks"), .offloads = offloads({backend})}});
    EXPECT_FALSE(report.first_infinity) << backend << ": " << report.summary;
  }
}

TEST(Verify, AllowsForRecurrencesAndForResultsThatAreAllRounding) {
  for (const char* name : {"recurrent", "nothing_float32", "nothing_float64"}) {
    Session session;
    for (uint64_t seed = 1; seed <= 4; ++seed) {
      const VerifyReport report = session.verify({{.path = verify_model(name), .seed = seed}});
      EXPECT_TRUE(report.passed) << name << ", seed " << seed << ": " << report.summary;
    }
  }
}

TEST(Verify, FailsAStepThatRoundingTipsInManyElements) {
  const ModelOptions model{.path = verify_model("signs")};
  EXPECT_TRUE(Session().verify({model}).passed);
  const auto add_noise = [](float* result, int) { std::fill_n(result, 21, 1e-7F); };
  const VerifyReport report = faulty_session(7, add_noise).verify({model});
  EXPECT_FALSE(report.passed);
  EXPECT_THAT(report.summary, HasSubstr("Rounding tips 21 of 42 elements"));
}

TEST(Verify, ComparesEveryResultOfAKernel) {
  const auto with_wrong_positions = [](const SourceModel& source, ReferenceOptions options) {
    options.watcher = [watcher = options.watcher](const WatchedValue& watched) {
      if (watched.value.tensor.type.dtype == DType::Int64) watched.value.tensor.set_integer(0, 5);
      return watcher({watched.name, {watched.value.tensor}});
    };
    return torch_module().start_reference(source, std::move(options));
  };
  EXPECT_TRUE(verify_against(verify_model("statistics"), torch_module().start_reference).passed);
  EXPECT_THAT(verify_against(verify_model("statistics"), with_wrong_positions).summary,
              HasSubstr("Result 2 of 2: 1 of 36 elements differ."));
}

TEST(Verify, FailsAnOutputThatMagnifiesErrorsWhichEachKernelMayHave) {
  const ModelOptions model{.path = verify_model("drifting")};
  EXPECT_TRUE(Session().verify({model}).passed);
  const VerifyReport report =
      faulty_session(7, [](float* result, int) { result[0] += 1e-6F; }).verify({model});
  EXPECT_FALSE(report.passed);
  EXPECT_FALSE(report.first_divergence);
  EXPECT_THAT(report.summary, HasSubstr("diverges from LibTorch, though no kernel does by itself"));
}

TEST(Verify, TellsOurNanFromOneThatLibTorchMakesToo) {
  const ModelOptions stack{.path = session_model("stack.pt2")};
  Session faulty = faulty_session(37, [](float* result, int) { result[5] = NAN; });
  const VerifyReport ours = faulty.verify({stack});
  ASSERT_TRUE(ours.first_nan);
  EXPECT_EQ(ours.first_nan, ours.first_divergence);
  EXPECT_THAT(ours.summary, HasSubstr("makes a NaN that LibTorch does not is first"));

  Session session;
  const VerifyReport both = session.verify({{.path = session_model("nan.pt2")}});
  EXPECT_TRUE(both.passed);
  EXPECT_THAT(both.summary,
              testing::ContainsRegex("first NaN appears in root .*where LibTorch makes one too"));
}

TEST(Verify, FindsASmallFaultAfterLargeValues) {
  const ModelOptions model{.path = session_model("loud.pt2")};
  EXPECT_TRUE(Session().verify({model}).passed);
  Session session = faulty_session(3, [](float* result, int) { result[0] += 0.01F; });
  EXPECT_THAT(session.verify({model}).summary, HasSubstr("diverges from LibTorch is head"));
}

TEST(Verify, ExcusesAFewTippedTiesButNotMany) {
  const auto tipping = [](int count) {
    const auto tip = [count](float* result, int) {
      std::for_each_n(result, count, [](float& value) { ++value; });
    };
    return faulty_session(40, tip).verify({{.path = session_model("stepped.pt2")}});
  };
  const VerifyReport few = tipping(2);
  EXPECT_TRUE(few.passed);
  EXPECT_THAT(few.summary, HasSubstr("Rounding tips a few ties in before"));
  EXPECT_EQ(few.kernels.back().verdict, Verdict::Matches);
  EXPECT_EQ(few.outputs.at(0).verdict, Verdict::NotComparable);
  EXPECT_THAT(tipping(20).summary, HasSubstr("diverges from LibTorch is before"));
}

TEST(Verify, FindsAFaultInOneTurnOfALoop) {
  const ModelOptions model{.path = session_model("looping.pt"), .shapes = {"x=3x5"}};
  Session session = faulty_session(5, [](float* result, int turn) { result[0] += turn == 1 ? 0.5F : 0; });
  const VerifyReport report = session.verify({model});
  ASSERT_TRUE(report.first_divergence);
  EXPECT_EQ(layer_of(session, model, report.kernels[*report.first_divergence]), "step");
}

TEST(Verify, RaisesNoFalseAlarmAndComparesTheKernelsThatARunHas) {
  const auto command_model = [](const char* name) { return cat(fixture_dir("command_models"), '/', name); };
  const std::string stack = session_model("stack.pt2");
  std::vector<ModelOptions> models{
      {.path = stack},
      {.path = stack, .optimization = 0},
      {.path = stack, .offloads = offloads({"dnnl", "second=libtorch"})},
      {.path = session_model("looping.pt"), .shapes = {"x=3x5"}},
      {.path = session_model("branching.pt2"), .shapes = {"x=10x3"}},
      {.path = session_model("noisy.pt2"), .treat_as_eval = true},
      {.path = command_model("writer.pt2")},
      {.path = command_model("writer.pt")},
      {.path = command_model("causal.pt2")},
  };
  const auto is_opencl = [](const DeviceStatus& device) {
    return device.name == "opencl:0" && device.available;
  };
  if (std::ranges::any_of(survey_devices(), is_opencl))
    models.push_back({.path = stack, .placements = placements({"second=OpenCL"})});
  Session session;
  for (const ModelOptions& model : models) {
    SCOPED_TRACE(model.path);
    const VerifyReport report = session.verify({model});
    EXPECT_TRUE(report.passed) << report.summary;
    EXPECT_EQ(count_of(report.outputs, Verdict::Matches), std::ssize(session.open(model).info.outputs));
    // Unfused, many kernels are only a part of a PyTorch op.
    EXPECT_GT(count_of(report.kernels, Verdict::Matches) * (model.optimization > 0 ? 2 : 3),
              std::ssize(report.kernels));
    std::vector<std::string> compared;
    std::vector<std::string> timed;
    for (const Comparison& kernel : report.kernels) compared.push_back(kernel.name);
    for (const KernelProfile& kernel : session.run({model, 1, 0, true}).report.kernels)
      timed.push_back(kernel.name);
    EXPECT_EQ(compared, timed);
  }
}

TEST(Verify, FollowsTheDtypeInItsTolerance) {
  Session session;
  std::vector<Comparison> outputs;
  for (const char* name : {"stack_float64.pt2", "stack.pt2", "stack_bfloat16.pt2"}) {
    const VerifyReport report = session.verify({{.path = session_model(name)}});
    EXPECT_TRUE(report.passed) << report.summary;
    outputs.push_back(report.outputs.at(0));
  }
  EXPECT_LT(outputs[0].tolerance, outputs[1].error);
  EXPECT_LT(outputs[1].tolerance, outputs[2].tolerance);
}

TEST(Verify, GivesLibTorchOurRandomNumbers) {
  Session session;
  const ModelOptions model{.path = session_model("noisy.pt2")};
  const VerifyReport report = session.verify({model});
  EXPECT_TRUE(report.passed);
  ASSERT_EQ(report.kernels.size(), 3U);
  for (const Comparison& kernel : report.kernels)
    EXPECT_EQ(kernel.verdict,
              layer_of(session, model, kernel) == "drop" ? Verdict::NotComparable : Verdict::Matches);
  EXPECT_EQ(report.outputs.at(0).verdict, Verdict::Matches);
  EXPECT_THAT(report.outputs.at(1).detail, HasSubstr("random numbers of drop"));
  EXPECT_THAT(faulty_session(3, [](float* result, int) { ++result[0]; }).verify({model}).summary,
              HasSubstr("diverges from LibTorch is after"));
}

TEST(Verify, DoesNotPassWhatLibTorchCannotRun) {
  struct Broken final : Reference {
    void advance(const std::function<bool(const std::string&)>& /*is_ready*/) override {
      fail("LibTorch cannot run it.");
    }
    std::vector<ReferenceValue> outputs() override { return {}; }
  };
  const VerifyReport report =
      verify_against(session_model("root.pt2"),
                     [](const SourceModel&, const ReferenceOptions&) { return std::make_unique<Broken>(); });
  EXPECT_FALSE(report.passed);
  EXPECT_EQ(report.kernels.at(0).verdict, Verdict::NotComparable);
  EXPECT_EQ(report.outputs.at(0).verdict, Verdict::NotComparable);
  EXPECT_EQ(report.summary, "The comparison is incomplete. LibTorch cannot run it.");
}

using Numbers = std::vector<double>;

bool diverges(DType dtype, const Numbers& ours, const Numbers& theirs, const Numbers& in_float64 = {},
              double summed_size = 0) {
  const auto tensor = [](DType kind, const Numbers& values) {
    return Tensor::from_values(kind, {std::ssize(values)}, values);
  };
  ReferenceValue reference{tensor(dtype, theirs)};
  if (!in_float64.empty())
    reference.in_float64 = tensor(is_float(dtype) ? DType::Float64 : dtype, in_float64);
  const Comparison comparison =
      compare(tensor(dtype, ours), reference, Allowance::for_kernel(rounding_of(dtype), summed_size));
  EXPECT_TRUE(std::isfinite(comparison.error));
  return comparison.verdict == Verdict::Diverges;
}

TEST(Comparison, IsMisledByNeitherScaleMasksNorCancellation) {
  using enum DType;
  EXPECT_TRUE(diverges(Float32, {1e-12, 2e-12}, {1e-12, 2.1e-12}));
  EXPECT_TRUE(diverges(Float64, {1e-60}, {2e-60}));
  EXPECT_FALSE(diverges(Float16, {0x1p-24}, {0x1p-23}));
  EXPECT_FALSE(diverges(Float32, {1e12, 1}, {1e12, 2}));
  EXPECT_TRUE(diverges(Float32, {-3e38, 1}, {-3e38, 1.1}));
  EXPECT_FALSE(diverges(Float32, {1e-7}, {-1e-7}, {}, 1));
  EXPECT_FALSE(diverges(Float32, {INFINITY, NAN}, {INFINITY, NAN}));
  EXPECT_TRUE(diverges(Float32, {INFINITY}, {-INFINITY}));
  EXPECT_TRUE(diverges(Float64, {1.7e308}, {-1.7e308}));
  EXPECT_TRUE(diverges(Int64, {1'000'001}, {1'000'000}));
  EXPECT_TRUE(diverges(Float32, {1, 1}, {1}));
  EXPECT_FALSE(diverges(Float32, {}, {}));
  EXPECT_TRUE(diverges(Float32, {1.001}, {1}));
  EXPECT_FALSE(diverges(BFloat16, {1 + 0x1p-7}, {1}));
}

TEST(Comparison, AllowsWhatLibTorchsOwnRoundingExplains) {
  using enum DType;
  EXPECT_FALSE(diverges(BFloat16, {1, 2}, {1.25, 2}, {1, 2}));
  EXPECT_FALSE(diverges(BFloat16, {0.75, 2}, {1.25, 2}, {1, 2}));
  EXPECT_TRUE(diverges(BFloat16, {1, 2.125}, {1.25, 2}, {1, 2}));
  EXPECT_FALSE(diverges(Int64, {4}, {3}, {4}));
  EXPECT_TRUE(diverges(Int64, {5}, {3}, {4}));
  EXPECT_FALSE(diverges(Float16, {65504}, {INFINITY}, {65519}));
  EXPECT_TRUE(diverges(Float16, {65504}, {INFINITY}, {90000}));
  EXPECT_TRUE(diverges(Float32, {1}, {INFINITY}, {1}));
  EXPECT_FALSE(diverges(Float32, {3e-8, 1e-8, -2e-8}, {-1e-8, 2e-8, 1e-8}, {0, 0, 0}));
  EXPECT_TRUE(diverges(Float32, {NAN, 1e-8, -2e-8}, {-1e-8, 2e-8, 1e-8}, {0, 0, 0}));
}

}  // namespace
}  // namespace spanlight::test
