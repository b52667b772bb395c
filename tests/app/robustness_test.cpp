// Large models, scarce memory and disk, odd paths and locales, and processes that are killed.
#include <gmock/gmock.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "app/program/memory.h"
#include "app/session/session.h"
#include "core/ir/text.h"
#include "core/support/atomic_file.h"
#include "core/workspace/workspace.h"
#include "tests/app/shell.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string command_model(const std::string& name) { return cat(fixture_dir("command_models"), '/', name); }

void write_new(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  write_file(path, text);
}

int64_t count_lines(const std::string& path) {
  std::ifstream file(path);
  return std::count(std::istreambuf_iterator<char>(file), {}, '\n');
}

template <typename Condition>
bool soon(const Condition& holds) {
  for (int tries = 0; tries < 3000 && !holds(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return holds();
}

TEST(Memory, IsTheLeastThatTheMachineAndEachControlGroupAllow) {
  const std::string root = scratch("machine");
  EXPECT_EQ(available_memory(root), std::nullopt);
  write_new(root + "/proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 90 kB\nSwapFree: 10 kB\n");
  write_new(root + "/proc/self/cgroup", "0::/outer/inner\n");
  write_new(root + "/sys/fs/cgroup/outer/inner/memory.max", "max\n");
  EXPECT_EQ(available_memory(root), 102'400);
  EXPECT_EQ(total_memory(root), 921'600);
  write_new(root + "/sys/fs/cgroup/outer/memory.max", "9000\n");
  write_new(root + "/sys/fs/cgroup/outer/memory.current", "5000\n");
  write_new(root + "/sys/fs/cgroup/outer/memory.stat", "anon 4000\ninactive_file 700\nactive_file 300\n");
  EXPECT_EQ(available_memory(root), 5000);
  EXPECT_EQ(total_memory(root), 9000);
  write_new(root + "/proc/self/cgroup", "5:cpu:/\n4:memory:/not/mounted\n");
  write_new(root + "/sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
  EXPECT_EQ(available_memory(root), 2000);
}

TEST(Memory, ThatARunLacksIsToldBeforehand) {
  const std::string model = session_model("outer.pt2") + " --shape x=100000";
  EXPECT_EQ(spanlight("inspect " + model).status, 0);
  const Outcome outcome = spanlight("run " + model);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              testing::ContainsRegex("4000000.0 GB of outputs, this run needs .* but only .* is available"));
}

TEST(Memory, DoesNotGrowOverAHundredModels) {
  const std::vector<ModelOptions> models{
      {.path = session_model("nan.pt2")},
      {.path = command_model("talker.pt"), .shapes = {"x=3"}},
      {.path = session_model("root.pt2")},
      {.path = command_model("model.pt2"), .offloads = offloads({"dnnl"})},
      {.path = session_model("noisy.pt2"), .offloads = offloads({"libtorch"})},
  };
  Session session;
  const auto after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      for (const ModelOptions& model : models) session.run({model, 1, 1});
    }
    const struct mallinfo heap = mallinfo();
    return std::pair(int64_t{heap.uordblks} + heap.hblkhd, count_lines("/proc/self/maps"));
  };
  const auto [bytes_before, mappings_before] = after(2);
  const auto [bytes, mappings] = after(20);
  EXPECT_LT(bytes - bytes_before, 256 << 10);
  EXPECT_LT(mappings - mappings_before, 20);
}

/// What `inspect` and `run` do, on one reading of the file.
void* list_and_run_chain(void* /*unused*/) {
  Session session;
  const ModelOptions model{.path = session_model("chain.pt2")};
  const Origins& origins = session.open(model).info.origins;
  for (const char* stage : {"source", "final"})
    EXPECT_GT(to_lines(session.stage({model, stage}), origins).size(), 100'000U);
  EXPECT_NEAR(session.run({model, 1, 1, true}).outputs.at(0).number(0), 1, 1e-6);
  return nullptr;
}

TEST(Size, AChainOf100000NodesOverflowsNoStack) {
  // Too small for even the least frame a node.
  constexpr size_t kStackBytes = size_t{1} << 20U;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, list_and_run_chain, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Files, SurviveAWriteThatFails) {
  const fs::path folder = scratch("earlier");
  const std::string model = session_model("stack.pt2");
  for (const auto& [arguments, name] :
       std::vector<std::pair<std::string, std::string>>{{"run --repeat 1 --outputs", "outputs.npz"},
                                                        {"run --repeat 1 --trace", "trace.json"},
                                                        {"run --repeat 1 --csv", "kernels.csv"},
                                                        {"render -o", "graph.svg"}}) {
    write_new(folder / name, "earlier");
    const Outcome outcome =
        spanlight(cat(arguments, ' ', (folder / name).string(), ' ', model), "ulimit -f 1 &&");
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(name));
    EXPECT_EQ(take_file(folder / name), "earlier");
    EXPECT_TRUE(fs::is_empty(folder));
  }
}

TEST(Files, MayHaveAnyPathUnderAnyLocale) {
  const std::string folder = scratch("моя модель 模型");
  fs::create_directories(folder);
  fs::copy_file(command_model("model.pt2"), folder + "/сеть 1");
  fs::copy_file(command_model("ordered.npz"), folder + "/in put.npz");
  const std::string make_locale = cat("localedef -f ISO-8859-1 -i de_DE ", scratch("comma"), " 2>/dev/null");
  // NOLINTNEXTLINE(bugprone-command-processor): few machines have such a locale installed.
  const bool has_comma = std::system(make_locale.c_str()) == 0;
  const std::string locale = cat("LOCPATH=", scratch(""), " LC_ALL=", has_comma ? "comma" : "de_DE.UTF-8");
  const std::string model = cat(" '", folder, "/сеть 1' --inputs '", folder, "/in put.npz' --device CPU ");
  const Outcome run = spanlight(
      cat("run", model, "--repeat 2 --csv '", folder, "/я.csv' --trace '", folder, "/я.json'"), locale);
  EXPECT_THAT(run.out, testing::ContainsRegex("median [0-9]+\\.[0-9]{3} ms")) << run.err;
  EXPECT_THAT(take_file(folder + "/я.csv"), HasSubstr("stem.0"));
  EXPECT_FALSE(Json::parse(take_file(folder + "/я.json"))["traceEvents"].empty());

  const auto drawn = [&](const std::string& variables) {
    const Outcome outcome = spanlight(cat("render", model, "-o '", folder, "/я.svg'"),
                                      "env -u DISPLAY -u QT_QPA_PLATFORM " + variables);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return take_file(folder + "/я.svg");
  };
  const std::string picture = drawn("LC_ALL=C");
  EXPECT_THAT(picture, HasSubstr("<svg"));
  EXPECT_EQ(drawn(locale), picture);
}

TEST(Workspace, StandsInForTheModelAndGivesWayToTypedOptions) {
  const std::string path = scratch("study");
  write_workspace({.options = {.path = command_model("script.pt"),
                               .shapes = {"image=1x3x9x9", "offset=2"},
                               .offloads = offloads({"stem=dnnl", "head=dnnl"}),
                               .optimization = 1,
                               .op_libraries = {scratch("ops.so")}},
                   .threads = 3,
                   .naming = {.parser_friendly = true}},
                  path);
  const auto run = [](const std::string& arguments) {
    return spanlight("run --repeat 1 --profile --json " + arguments);
  };
  const Outcome outcome = run(path);
  EXPECT_THAT(outcome.err, HasSubstr("--load-ops " + scratch("ops.so")));
  const Json saved = outcome.json();
  EXPECT_EQ(saved["threads"], 3);
  EXPECT_EQ(saved["kernels"][0]["backend"], "dnnl");
  EXPECT_EQ(saved["kernels"][0]["spans"], Json::array({"stem_0"}));

  const Json typed =
      run("--threads 1 -O2 --offload stem=native --shape image=4x3x9x9 --workspace " + path).json();
  EXPECT_EQ(typed["threads"], 1);
  EXPECT_EQ(typed["kernels"][0]["backend"], "native");
  EXPECT_EQ(typed["kernels"][0]["spans"], Json::array({"stem_0", "stem_1", "stem_2"}));
  EXPECT_THAT(typed["kernels"].dump(), HasSubstr("dnnl"));
  EXPECT_EQ(typed["outputs"][0]["type"]["shape"], Json::array({4, 2}));
  EXPECT_EQ(
      spanlight("inspect model.pt2 --json --inputs ordered.npz --workspace " + path).json()["file_format"],
      "torch.export");
}

TEST(Workspace, IsDrawnWhateverItWasColouredBy) {
  write_workspace({.options = {.path = command_model("model.pt2")}, .stage = "source", .colour_by = "time"},
                  scratch("timed"));
  const Outcome outcome = spanlight(cat("render ", scratch("timed"), " --depth 2 -o ", scratch("timed.svg")));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(take_file(scratch("timed.svg")), HasSubstr("batch_norm"));
}

TEST(VerifyCommand, ExitsWithOneWhereALayerDiverges) {
  const Outcome good = spanlight("verify --json " + session_model("nan.pt2"));
  EXPECT_EQ(good.status, 0);
  EXPECT_EQ(good.json()["passed"], true);
  EXPECT_EQ(good.json()["compared"], good.json()["kernels"].size() + 1);
  EXPECT_EQ(good.json()["first_divergence"], nullptr);
  EXPECT_EQ(good.json()["first_nan"]["layer"], "root");
  EXPECT_EQ(good.json()["kernels"][0]["scopes"], Json::array({"root"}));

  const Outcome bad = spanlight("verify " + session_model("overflow.pt2"));
  EXPECT_EQ(bad.status, 1);
  EXPECT_THAT(bad.out, HasSubstr("The first layer that diverges from LibTorch is 0 ("));
}

TEST(Help, ShowsExamplesForEachCommandAndTheLibrariesVersions) {
  for (const std::string command :
       {"inspect", "offloads", "run", "verify", "emit", "render", "devices", "export"})
    EXPECT_THAT(spanlight(command + " --help").out, HasSubstr(cat("Examples:\n  spanlight ", command, ' ')));
  EXPECT_THAT(spanlight("--version").out,
              testing::ContainsRegex("^Spanlight [0-9.]+\n.*LibTorch 2.*LLVM [0-9].*Qt 6"));
}

TEST(Export, SaysSoWhereThereIsNoPython) {
  const fs::path tree = scratch("moved tree");
  fs::create_directories(tree / "bin");
  fs::copy_file(bin_dir() + "/spanlight-worker", tree / "bin/spanlight-worker");
  fs::create_directory_symlink(bin_dir() + "/../share", tree / "share");
  const std::string call =
      cat("PATH=/nowhere '", tree.string(), "/bin/spanlight-worker' export example:resnet18 -o unused.pt2 2>",
          scratch("said"));
  // NOLINTNEXTLINE(bugprone-command-processor): as a script would call it.
  EXPECT_EQ(WEXITSTATUS(std::system(call.c_str())), 1);
  EXPECT_THAT(take_file(scratch("said")), HasSubstr("needs a Python with PyTorch"));

  write_new(scratch("bare"), cat("#!/bin/sh\nexec '", python_path(), "' -S \"$@\"\n"));
  fs::permissions(scratch("bare"), fs::perms::owner_all);
  EXPECT_THAT(
      spanlight(cat("export example:resnet18 -o ", scratch("unused.pt2"), " --python ", scratch("bare"))).err,
      HasSubstr("cannot import torch"));
}

TEST(Export, LeavesNoPythonBehindWhenKilled) {
  const std::string python = scratch("endless");
  write_new(python, cat("#!/bin/sh\necho $$ >", scratch("pid"), "\nexec sleep 60\n"));
  fs::permissions(python, fs::perms::owner_all);
  std::vector<std::string> words{bin_dir() + "/spanlight", "export",   "hf:any", "-o",
                                 scratch("unused.pt2"),    "--python", python};
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t command = 0;
  ASSERT_EQ(posix_spawn(&command, arguments[0], nullptr, nullptr, arguments.data(), environ), 0);
  pid_t helper = 0;
  EXPECT_TRUE(soon([&] { return static_cast<bool>(std::ifstream(scratch("pid")) >> helper); }));
  // A process that has ended has no command line, even while nobody has waited for it.
  const auto is_alive = [&] { return std::ifstream(cat("/proc/", helper, "/cmdline")).peek() != EOF; };
  EXPECT_TRUE(soon(is_alive));
  kill(command, SIGKILL);
  waitpid(command, nullptr, 0);
  EXPECT_TRUE(soon([&] { return !is_alive(); }));
}

}  // namespace
}  // namespace spanlight::test
