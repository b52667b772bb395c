// The commands with --host and --launcher, through a real sshd.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/support/shell_words.h"
#include "core/workspace/workspace.h"
#include "importer/formats/npz.h"
#include "tests/app/shell.h"
#include "tests/codegen/cuda/stand_in/location.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/ssh_server.h"

namespace spanlight::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Remote : public testing::Test {
 protected:
  Remote() { server.reset(); }

  Outcome call(const std::string& arguments, const std::string& variables = "") const {
    return spanlight(arguments, cat("SPANLIGHT_SSH=", shell_quoted(server.ssh_command()), ' ', variables));
  }

  Outcome succeed(const std::string& arguments, const std::string& variables = "") const {
    Outcome outcome = call(arguments, variables);
    EXPECT_EQ(outcome.status, 0) << arguments << '\n' << outcome.err;
    return outcome;
  }

  /// The one sentence that it ends with, after any lines of progress.
  std::string refusal(const std::string& arguments, const std::string& variables = "") const {
    const Outcome outcome = call(arguments, variables);
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_EQ(outcome.out, "");
    std::vector<std::string> lines = split(outcome.err, '\n');
    std::erase_if(lines, [](const std::string& line) {
      return line.empty() || line.starts_with("Copying ") || line.starts_with("Waiting ");
    });
    EXPECT_EQ(lines.size(), 1U) << outcome.err;
    return join(lines, "\n");
  }

  int cached_files() const {
    int count = 0;
    for (const auto& entry : fs::directory_iterator(server.cache() + "/files"))
      count += fs::exists(entry.path() / "content") ? 1 : 0;
    return count;
  }

  static std::string fixture(const std::string& name) {
    return cat(fixture_dir("command_models"), '/', name);
  }
  std::string word(const std::string& name) const { return shell_quoted(folder.path(name)); }

  /// A safetensors file with one tensor of that many bytes.
  std::string write_tensor(const std::string& name, const std::string& key, int bytes) const {
    const std::string header =
        cat("{\"", key, R"(":{"dtype":"U8","shape":[)", bytes, R"(],"data_offsets":[0,)", bytes, "]}}");
    return folder.write(
        name, static_cast<char>(header.size()) + std::string(7, '\0') + header + std::string(bytes, 'x'));
  }

  SshServer& server = SshServer::shared();
  ScratchFolder folder;
};

TEST_F(Remote, TheWorkerAndEachFileTravelOnceAndTheOutputsComeBack) {
  fs::remove_all(server.cache());
  const std::string run = "run model.pt2 --inputs ordered.npz --repeat 1 --json --outputs ";
  const Outcome first = succeed(
      cat(run, word("there.npz"), " --host tester@box --trace ", word("t.json"), " --csv ", word("k.csv")));
  for (const char* copied : {"the worker", "model.pt2", "ordered.npz"})
    EXPECT_THAT(first.err, HasSubstr(cat("Copying ", copied, " to tester@box (")));
  EXPECT_EQ(first.json()["host"], "tester@box");
  EXPECT_FALSE(succeed(run + word("here.npz")).json().contains("host"));
  const Tensor there = read_arrays(folder.path("there.npz")).at(0).tensor;
  const Tensor here = read_arrays(folder.path("here.npz")).at(0).tensor;
  ASSERT_EQ(to_string(there.type), "f32[1,2]");
  for (const int64_t offset : {0, 1}) EXPECT_EQ(there.number(offset), here.number(offset));
  EXPECT_THAT(folder.read("t.json"), HasSubstr("Spanlight on tester@box"));
  EXPECT_THAT(folder.read("k.csv"), StartsWith("kind,name,"));

  folder.copy(fixture("model.pt2"), "renamed.pt2");
  const Outcome second = succeed(cat("run ", word("renamed.pt2"), " --repeat 2 --host box --against -O0"));
  EXPECT_THAT(second.err, Not(HasSubstr("Copying")));
  EXPECT_THAT(second.out, HasSubstr(" of box\nagainst the baseline"));
  EXPECT_EQ(cached_files(), 2);
  EXPECT_TRUE(fs::is_empty(server.cache() + "/scratch"));
  EXPECT_EQ(fs::status(server.cache()).permissions(), fs::perms::owner_all);
}

TEST_F(Remote, EachCommandGivesWhatItGivesHere) {
  succeed("devices --host box");
  for (const char* command : {"inspect model.pt2 --stage fuse --span-names op", "offloads model.pt2 -O1"})
    EXPECT_EQ(succeed(cat(command, " --host box")).out, succeed(command).out);
  const std::string emit = "emit model.pt2 --as ptx --device cuda --cuda-arch sm_80 -o ";
  const Outcome there = succeed(emit + word("there/deep") + " --host box");
  const Outcome here = succeed(emit + word("here"));
  EXPECT_EQ(there.out + there.err, here.out + here.err);
  const Json index = Json::parse(folder.read("there/deep/index.json"));
  EXPECT_EQ(index["host"], "box");
  ASSERT_FALSE(index["kernels"].empty());
  for (const Json& kernel : index["kernels"]) {
    const auto file = kernel["file"].get<std::string>();
    EXPECT_EQ(folder.read("there/deep/" + file), folder.read("here/" + file));
  }
  EXPECT_THAT(succeed("render writer.pt2 --host box -o " + word("there.svg")).err,
              HasSubstr("Copying writer.pt2 to box"));
  succeed("render writer.pt2 -o " + word("here.svg"));
  EXPECT_TRUE(folder.read("there.svg") == folder.read("here.svg"));

  server.set_profile("export LD_LIBRARY_PATH=" + shell_quoted(stand_in_folder()));
  EXPECT_THAT(succeed("devices --host box").out, HasSubstr("Stand-in 1"));
}

TEST_F(Remote, ShardsAndSamplesTravelToo) {
  write_tensor("w/one.safetensors", "first.weight", 10);
  write_tensor("w/more/two.safetensors", "second.weight", 20);
  folder.write(
      "w/index.json",
      R"({"weight_map": {"first.weight": "one.safetensors", "second.weight": "more/two.safetensors"}})");
  const std::string inspect = "inspect --json " + word("w/index.json");
  const Outcome there = call(inspect + " --host box");
  const Outcome here = call(inspect);
  EXPECT_EQ(there.status, here.status);
  EXPECT_THAT(there.err, HasSubstr("--weights '" + folder.path("w/index.json")));
  EXPECT_EQ(cached_files(), 3);

  fs::remove(folder.path("w/one.safetensors"));
  EXPECT_EQ(refusal(inspect + " --host box") + '\n', call(inspect).err);
  folder.write("w/index.json", R"({"weight_map": {"first.weight": "../secret"}})");
  EXPECT_THAT(refusal(inspect + " --host box"), HasSubstr("outside its folder"));

  const std::string quantize =
      cat("inspect ", fixture_dir("window_models"), "/net.pt2 --precision int8 --samples ",
          fixture_dir("window_models"), "/loud_samples.npz");
  EXPECT_EQ(succeed(quantize + " --host box").out, succeed(quantize).out);
}

TEST_F(Remote, TheCacheDropsWhatWasUsedLongestAgo) {
  const auto is_copied = [this](const char* name) {
    const std::string path = write_tensor(name, name, 400'000);
    return call("inspect --host box " + path, "SPANLIGHT_HOST_CACHE_GB=0.001")
               .err.find(cat("Copying ", name, ' ')) != std::string::npos;
  };
  EXPECT_TRUE(is_copied("a") && is_copied("b"));
  EXPECT_FALSE(is_copied("a"));
  EXPECT_TRUE(is_copied("c"));
  EXPECT_EQ(cached_files(), 2);
  EXPECT_FALSE(is_copied("a"));
  EXPECT_TRUE(is_copied("b"));
  succeed("inspect model.pt2 --host box", "SPANLIGHT_HOST_CACHE_GB=0");
  EXPECT_EQ(cached_files(), 1);
  EXPECT_THAT(refusal("inspect model.pt2 --host box", "SPANLIGHT_HOST_CACHE_GB=much"), HasSubstr("a number"));
}

TEST_F(Remote, APathOnTheHostStaysThereAndStaysText) {
  const std::string name = "-a b'c\"d$(touch ran);`touch ran`.pt2";
  fs::copy_file(fixture("model.pt2"), cat(server.home(), '/', name), fs::copy_options::overwrite_existing);
  succeed(cat("run --repeat 1 --host box ", shell_quoted("host:~/" + name), " --outputs host:out.npz"));
  EXPECT_TRUE(fs::exists(server.home() + "/out.npz"));
  EXPECT_FALSE(fs::exists(server.cache() + "/files"));
  EXPECT_THAT(refusal(cat("run --host box ", shell_quoted("host:" + name), " --csv ",
                          shell_quoted("host:~/" + name))),
              HasSubstr("is the model itself"));

  folder.copy(fixture("model.pt2"), name);
  succeed(cat("run --repeat 1 --host box ", word(name), " --outputs ", word(name + ".npz")));
  EXPECT_TRUE(fs::exists(folder.path(name + ".npz")));
  EXPECT_FALSE(fs::exists(server.home() + "/ran"));

  const int logins = server.logins();
  EXPECT_THAT(refusal("run box:/data/net.pt2 --host box"),
              HasSubstr("for one on box, write host:/data/net.pt2"));
  EXPECT_THAT(refusal("run . --host box"), HasSubstr("is a folder"));
  EXPECT_THAT(refusal("run host:net.pt2"), HasSubstr("no host is chosen"));
  for (const char* host : {"-oProxyCommand=x", "me@-x", "a b", "a;b", "$(x)", "a'b"})
    EXPECT_EQ(call("devices " + shell_quoted(cat("--host=", host))).status, 2) << host;
  EXPECT_EQ(server.logins(), logins);
}

TEST_F(Remote, TheSameVersionOnTheHostIsUsedAndAnotherIsNot) {
  server.add_program("spanlight-worker", "echo '0.0.1 protocol 1'");
  EXPECT_THAT(refusal("verify model.pt2 --host box"),
              HasSubstr("This needs LibTorch, which the portable worker leaves out."));
  server.add_program("spanlight-worker", cat("exec ", shell_quoted(bin_dir()), "/spanlight-worker \"$@\""));
  server.set_profile("export SPANLIGHT_CACHE=" + word("cache"));
  const Json verdict = succeed("verify model.pt2 --host box --json").json();
  EXPECT_EQ(verdict["passed"], true);
  EXPECT_EQ(verdict["host"], "box");
  EXPECT_TRUE(fs::exists(folder.path("cache/remote/files")));
  EXPECT_FALSE(fs::exists(folder.path("cache/remote/workers")));
  EXPECT_THAT(succeed("run talker.pt --shape x=3 --repeat 1 --host box").err,
              HasSubstr("runs through LibTorch"));
}

TEST_F(Remote, ALoginThatFailsGetsOneSentence) {
  EXPECT_THAT(refusal("devices --host stranger"), StartsWith("error: stranger refused the login; "));
  EXPECT_THAT(refusal("devices --host unknown"),
              StartsWith("error: The key of unknown is unknown or has changed"));
  EXPECT_THAT(refusal("devices --host closed"),
              testing::MatchesRegex("error: closed cannot be reached .*Connection refused.*"));
  EXPECT_THAT(refusal("devices --host box", "SPANLIGHT_SSH=/nowhere/ssh"),
              HasSubstr("/nowhere/ssh: No such file"));
  // Without the variable, it is the `ssh` on the PATH.
  server.add_program("ssh", cat("exec ", server.ssh_command(), " \"$@\""));
  EXPECT_THAT(
      refusal("devices --host stranger", "SPANLIGHT_SSH= PATH=" + shell_quoted(server.path("programs"))),
      HasSubstr("refused the login"));
}

TEST_F(Remote, AnotherArchitectureGetsOneSentenceAndNoCopy) {
  server.add_program("uname", "echo Linux aarch64");
  server.set_profile("export SPANLIGHT_CACHE=" + word("cache"));
  EXPECT_EQ(
      refusal("run model.pt2 --host box"),
      "error: The architecture of box is Linux aarch64, and Spanlight's worker runs only on Linux x86_64.");
  EXPECT_FALSE(fs::exists(folder.path("cache")));
}

/// A limit on the size of files stands in for it, since only root can make a small disk.
TEST_F(Remote, AFullDiskGetsOneSentenceAndKeepsNothingHalfDone) {
  succeed("devices --host box");
  const std::string large = write_tensor("large.safetensors", "weight", 5'000'000);
  folder.write("out.npz", "earlier");
  server.set_profile("ulimit -f 1000");
  EXPECT_THAT(refusal(cat("run --host box ", large, " --outputs ", word("out.npz"))),
              StartsWith("error: The disk of box is too full for large.safetensors (5.00 MB); "));
  EXPECT_EQ(cached_files(), 0);
  EXPECT_EQ(folder.read("out.npz"), "earlier");

  server.set_profile("ulimit -f 1000; export SPANLIGHT_CACHE=" + word("cache"));
  EXPECT_THAT(refusal("devices --host box"),
              StartsWith("error: The disk of box is too full for the worker; "));
  EXPECT_TRUE(fs::is_empty(folder.path("cache/remote/workers")));
  server.set_profile("export SPANLIGHT_CACHE=" + word("out.npz"));
  EXPECT_THAT(refusal("devices --host box"), StartsWith("error: The cache on box cannot take the worker ("));
}

TEST_F(Remote, ACopyThatIsCutOffOrGarbledIsNotKept) {
  succeed("devices --host box");
  const std::string inspect = "inspect --host box " + write_tensor("large.safetensors", "weight", 3'000'000);
  const auto through = [this](const std::string& filter) {
    return "SPANLIGHT_SSH=" + server.add_program("filtered", cat("exec 3<&0\nmkfifo \"$0.$$\"\n", filter,
                                                                 " <&3 >\"$0.$$\" 2>&- &\nexec ",
                                                                 server.ssh_command(), " \"$@\" <\"$0.$$\""));
  };
  EXPECT_THAT(refusal(inspect, through("dd bs=4096 count=200")),
              StartsWith("error: The connection to box was lost"));
  EXPECT_EQ(cached_files(), 0);
  const std::string garble = server.path("programs/garble.py");
  server.add_program(
      "garble.py",
      "import os\nwhile piece := os.read(0, 4096): os.write(1, piece.replace(b'x' * 64, b'y' * 64))");
  EXPECT_THAT(refusal(inspect, through(cat(shell_quoted(python_path()), ' ', garble))),
              HasSubstr("changed while it was being copied"));
  EXPECT_EQ(cached_files(), 0);
}

TEST_F(Remote, ALauncherGetsItsWordsAsTheyAreAndItsQueueIsShown) {
  server.add_program("srun",
                     cat("printf '%s|' \"$@\" >", word("words"),
                         "\necho 'srun: job 7 queued and waiting for resources' >&2\nsleep 2\nshift 2\n"
                         "exec \"$@\""));
  const std::string launcher = R"x(srun --gres=gpu:1 "it's $(a) \"b\"; *")x";
  const Outcome outcome =
      succeed("run model.pt2 --repeat 1 --json --host box --launcher " + shell_quoted(launcher));
  EXPECT_THAT(folder.read("words"), StartsWith(R"x(--gres=gpu:1|it's $(a) "b"; *|sh|)x"));
  EXPECT_THAT(outcome.err, HasSubstr("Waiting for srun: job 7 queued and waiting for resources\n"));
  EXPECT_EQ(outcome.json()["launcher"], launcher);

  server.add_program("srun", "echo 'srun: error: invalid partition specified: x' >&2; exit 1");
  EXPECT_EQ(refusal("devices --host box --launcher srun"),
            "error: The launcher srun on box did not start the worker (srun: error: invalid partition "
            "specified: x).");
  server.add_program("kubectl", "exec \"$@\" </dev/null");
  EXPECT_THAT(refusal("devices --host box --launcher kubectl"), HasSubstr("must pass standard input on"));
  server.add_program("srun", "\"$@\" | sed -u 's/^/0: /'");
  EXPECT_THAT(refusal("devices --host box --launcher srun"), HasSubstr("without labels"));
  EXPECT_THAT(refusal("devices --launcher /nowhere/srun"), HasSubstr("No such file"));
  EXPECT_EQ(call("devices --launcher \"srun 'open\"").status, 2);
}

TEST_F(Remote, ALauncherHereCopiesNothingThatItsMachineSees) {
  const std::string launcher = "--launcher " + shell_quoted(cat("env -C / SPANLIGHT_CACHE=", word("cache")));
  const Outcome outcome = succeed("verify model.pt2 --inputs ordered.npz --json " + launcher);
  EXPECT_EQ(outcome.json()["passed"], true);
  EXPECT_FALSE(outcome.json().contains("host"));
  EXPECT_FALSE(fs::exists(folder.path("cache")));
}

TEST_F(Remote, AWorkspacesHostAndLauncherMustBeTyped) {
  const std::string launcher = server.add_program("enter", "touch \"$0.ran\"\nexec \"$@\"");
  write_workspace({.options = {.path = fixture("model.pt2"), .host = "box", .launcher = launcher}},
                  folder.path("study.spanlight"));
  const std::string run = "run --repeat 1 --json " + word("study.spanlight");
  const Outcome plain = succeed(run);
  EXPECT_THAT(plain.err, HasSubstr("If you trust it, add --host box --launcher " + launcher));
  EXPECT_FALSE(plain.json().contains("host"));
  EXPECT_THAT(succeed(run + " --host ''").err, Not(HasSubstr("trust")));
  EXPECT_EQ(server.logins(), 0);
  EXPECT_THAT(succeed(run + " --host box").err, HasSubstr("If you trust it, add --launcher"));
  EXPECT_FALSE(fs::exists(launcher + ".ran"));
  EXPECT_THAT(succeed(run + " --host box --launcher " + launcher).err, Not(HasSubstr("trust")));
  EXPECT_TRUE(fs::exists(launcher + ".ran"));

  write_workspace({.options = {.path = "host:net.pt2", .host = "box"}}, folder.path("study.spanlight"));
  EXPECT_THAT(refusal(run), HasSubstr("If you trust the workspace, add --host box"));
}

}  // namespace
}  // namespace spanlight::test
