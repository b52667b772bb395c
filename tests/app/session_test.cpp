// What a session keeps from one request to the next, and that the code which it shows is the code that ran.
#include "app/session/session.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/program/load.h"
#include "app/session/sessions.h"
#include "codegen/llvm/cpu_device.h"
#include "codegen/llvm/jit.h"
#include "codegen/schedule/cpu/schedule.h"
#include "importer/formats/npz.h"
#include "tests/app/shell.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

ModelOptions stack() { return {.path = session_model("stack.pt2")}; }

std::vector<float> output_of(Session& session, const ModelOptions& model) {
  const Tensor output = session.run({model, 1, 1}).outputs.at(0);
  return {output.elements<float>().begin(), output.elements<float>().end()};
}

std::vector<float> fresh_output(const ModelOptions& model) {
  Session session;
  return output_of(session, model);
}

/// Notes what a session says that it does.
class Activities {
 public:
  ProgressSink sink() {
    return [this](const std::string& activity, int64_t, int64_t) {
      if (seen_.empty() || seen_.back() != activity) seen_.push_back(activity);
    };
  }
  std::vector<std::string> take() { return std::exchange(seen_, {}); }

 private:
  std::vector<std::string> seen_;
};

/// The CPU, with fewer registers for some kernels, as a driver may lower a limit for some.
class WatchedCpu : public Device {
 public:
  explicit WatchedCpu(std::vector<KernelArtifact>& loaded) : loaded_(&loaded) {}

  Target target() const override { return cpu_->target(); }
  bool limits_depend_on_code() const override { return true; }

  std::vector<std::shared_ptr<const Kernel>> load(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                  const Progress& progress) override {
    for (KernelArtifact& artifact : artifacts) {
      if (artifact.source.plan.kind == KernelKind::Matmul) artifact.target.vector_registers = 8;
    }
    auto kernels = cpu_->load(artifacts, pool, progress);
    loaded_->insert(loaded_->end(), artifacts.begin(), artifacts.end());
    return kernels;
  }

 private:
  std::unique_ptr<Device> cpu_ = make_cpu_device();
  std::vector<KernelArtifact>* loaded_;
};

Session watched_session(std::vector<KernelArtifact>& loaded) {
  return Session({},
                 [&loaded](const VirtualDevice&, Backend) { return std::make_shared<WatchedCpu>(loaded); });
}

TEST(Session, NewInputValuesConvertCompileAndPackNothing) {
  Activities activities;
  Session session(activities.sink());
  ModelOptions model = stack();
  const std::vector<float> first = output_of(session, model);
  EXPECT_THAT(activities.take(), ElementsAre("Reading the model", "Converting", "Optimising",
                                             "Compiling kernels", "Packing weights", "Running"));
  model.seed = 7;
  EXPECT_EQ(output_of(session, model), fresh_output(model));
  EXPECT_NE(output_of(session, model), first);
  EXPECT_THAT(session.open(model).info.problems.back().message, HasSubstr("seeded values"));

  model = stack();
  model.inputs_path = scratch("values.npy");
  for (const double value : {0.5, -2.0}) {
    write_npy(model.inputs_path,
              {"x", Tensor::from_values(DType::Float32, {2, 3, 9, 7}, std::vector(378, value))});
    EXPECT_EQ(output_of(session, model), fresh_output(model));
  }
  EXPECT_THAT(session.open(model).info.problems, IsEmpty());
  EXPECT_THAT(activities.take(), ElementsAre("Running"));
}

TEST(Session, NewShapesConvertAgainAndBadInputsLoseNothing) {
  Activities activities;
  Session session(activities.sink());
  ModelOptions model{.path = session_model("outer.pt2"), .shapes = {"3"}};
  EXPECT_EQ(output_of(session, model).size(), 27U);
  activities.take();
  model.shapes = {"5"};
  EXPECT_EQ(output_of(session, model).size(), 125U);
  EXPECT_THAT(activities.take(), testing::AllOf(Contains("Converting"), Not(Contains("Reading the model"))));
  model.shapes = {"absent=5"};
  EXPECT_THAT(error_of([&] { output_of(session, model); }), HasSubstr("'absent'"));
  model.shapes = {"5"};
  EXPECT_EQ(output_of(session, model), fresh_output(model));
}

TEST(Session, AChangedRulePacksOnlyTheWeightsThatItTouches) {
  Session session;
  PackedWeights packed;
  const auto newly_packed = [&](const std::vector<std::string>& rules) {
    ModelOptions model = stack();
    model.offloads = offloads(rules);
    const auto graph = session.final_graph(model);
    const auto program =
        load_program(graph, session.open(model).info.origins, {1, open_device}, packed.keep_only_for(*graph));
    packed.add(*graph, program->artifact().constants.known);
    std::vector<std::string> names;
    for (const Node* constant : program->artifact().constants.computed)
      names.push_back(constant->attributes["name"].text());
    return names;
  };
  EXPECT_THAT(newly_packed({}), testing::IsSupersetOf({"first.weight", "second.weight", "third.weight"}));
  EXPECT_THAT(newly_packed({"second=native"}), IsEmpty());
  EXPECT_THAT(newly_packed({"second=dnnl"}), ElementsAre("second.weight"));
  EXPECT_THAT(newly_packed({}), ElementsAre("second.weight"));
}

TEST(Session, SmallPackedWeightsLieSideBySide) {
  Session session;
  const ModelOptions model{.path = cat(fixture_dir("many_cores_models"), "/mobilenet_v2.pt2")};
  const auto program =
      load_program(session.final_graph(model), session.open(model).info.origins, {1, open_device}, {});
  const ConstantPlan& constants = program->artifact().constants;
  ASSERT_GT(constants.computed.size(), 2U);
  const Tensor& first = constants.known.at(constants.computed[0]->id);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(first.data.get()) % (uintptr_t{2} << 20U), 0U);
  EXPECT_EQ(constants.known.at(constants.computed[1]->id).data.get(), first.data.get() + first.type.bytes());
}

TEST(Session, KeptWeightsGiveTheAnswersOfFreshOnes) {
  std::vector<KernelArtifact> loaded;
  Session session = watched_session(loaded);
  ModelOptions model = stack();
  output_of(session, model);
  const size_t with_packing = std::exchange(loaded, {}).size();
  model.offloads = offloads({"second=native"});
  output_of(session, model);
  EXPECT_EQ(loaded.size(), session.stage({model, "final"}).groups().size());
  EXPECT_LT(loaded.size(), with_packing);

  Session plain;
  for (const char* pass : {"fuse", "fold_batch_norm", "fold_constants", "deduplicate", "simplify"}) {
    model.disabled_passes = {pass};
    EXPECT_EQ(output_of(plain, model), fresh_output(model)) << pass;
  }
}

TEST(Session, ShowsTheCodeThatRanBeforeARunAndAfterIt) {
  std::vector<KernelArtifact> loaded;
  Session session = watched_session(loaded);
  const auto shown = [&](const std::string& kernel) {
    return session.code({stack(), kernel, 3}).forms.back().text;
  };
  std::map<std::string, std::string> before;
  for (const Group& group : session.stage({stack(), "final"}).groups())
    before[group.name] = shown(group.name);
  loaded.clear();
  session.run({stack(), 1, 3});
  const std::vector<KernelArtifact> ran = std::exchange(loaded, {});
  for (const auto& [name, text] : before) {
    const auto kernel =
        std::ranges::find(ran, name, [](const KernelArtifact& one) { return one.source.name; });
    ASSERT_NE(kernel, ran.end()) << name;
    EXPECT_EQ(kernel->target.threads, 3);
    EXPECT_EQ(text, codegen::assembly_of(codegen::schedule(kernel->source, kernel->target), kernel->target));
    EXPECT_EQ(shown(name), text);
  }
  EXPECT_THAT(loaded, IsEmpty());
}

TEST(Session, EmitAsksARealDeviceForItsTarget) {
  const auto kernel_of = [](const std::string& options, const std::string& prefix) {
    const Outcome outcome = spanlight(
        cat("emit ", stack().path, " --device cuda:0 --as ptx -o ", scratch("real"), options), prefix);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const Json kernel = Json::parse(take_file(scratch("real/index.json"))).at("kernels").at(0);
    const std::string target = kernel.at("target");
    EXPECT_THAT(take_file(scratch("real/" + kernel.at("file").get<std::string>())),
                HasSubstr(".target " + target));
    return std::pair(target, kernel.at("target_is_assumed").get<bool>());
  };
  const std::string stand_in = cat("LD_LIBRARY_PATH=", bin_dir(), "/../stand_in");
  const auto [real, is_assumed] = kernel_of("", stand_in);
  EXPECT_FALSE(is_assumed);
  EXPECT_THAT(spanlight("devices", stand_in).out, HasSubstr("PTX for " + real));
  EXPECT_EQ(kernel_of(" --cuda-arch sm_61", stand_in), std::pair(std::string("sm_61"), true));
}

TEST(Sessions, KeepSeveralModelsOpenUntilToldToCloseThem) {
  Activities activities;
  Sessions sessions(activities.sink());
  const ModelOptions other{.path = session_model("root.pt2")};
  const auto run = [&](const ModelOptions& model, bool closes_others = false) {
    output_of(sessions.of(model, closes_others), model);
    return activities.take();
  };
  run(stack());
  run(other);
  EXPECT_THAT(run(stack()), ElementsAre("Running"));
  EXPECT_THAT(run(other, true), ElementsAre("Running"));
  EXPECT_THAT(run(stack()), Contains("Reading the model"));
  for (size_t count = 0; count < Sessions::kMostOpen; ++count) sessions.of({.path = cat("model", count)});
  EXPECT_THAT(run(stack()), Contains("Reading the model"));
}

}  // namespace
}  // namespace spanlight::test
