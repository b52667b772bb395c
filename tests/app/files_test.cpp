// Outputs that would land on a file in use, and files that change under a command.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "app/descriptor.h"
#include "app/session/file_watch.h"
#include "core/workspace/workspace.h"
#include "importer/formats/container/bytes.h"
#include "importer/formats/npz.h"
#include "tests/app/shell.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"
#include "tests/support/scratch_folder.h"

namespace spanlight::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class FilesInUse : public testing::Test {
 protected:
  FilesInUse() {
    restore();
    folder.write("ops.so", "a library");
    write_workspace({.options = {.path = folder.path("model.pt2"),
                                 .inputs_path = folder.path("named.npz"),
                                 .op_libraries = {folder.path("ops.so")}}},
                    folder.path("study"));
  }

  void restore() const {
    for (const char* name : {"model.pt2", "named.npz"})
      folder.copy(cat(fixture_dir("command_models"), '/', name), name);
  }

  Outcome command(const std::string& arguments) const {
    return spanlight(arguments, cat("cd ", folder.root(), " &&"));
  }

  std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> files;
    for (const fs::path& path : fs::recursive_directory_iterator(folder.root())) {
      const std::string name = path.lexically_relative(folder.root());
      files[name] = fs::is_regular_file(path) ? folder.read(name) : "";
    }
    return files;
  }

  void expect_refusal(const std::string& arguments, const std::string& reason) const {
    const auto before = contents();
    const Outcome outcome = command(arguments);
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(reason)) << arguments;
    EXPECT_TRUE(contents() == before) << arguments;
  }

  /// Makes a change while a command has the model mapped. The command's standard error is a full pipe, so it
  /// gets no further than its first note until then. `err` has both of its streams.
  Outcome changing_during(const std::string& arguments, const std::function<void()>& change) const {
    std::array<int, 2> ends{};
    require(pipe2(ends.data(), O_CLOEXEC) == 0, "No pipe");
    write_all(ends[1], std::string(fcntl(ends[1], F_GETPIPE_SZ), '\n'));
    const std::string line =
        cat("cd ", folder.root(), " && exec '", bin_dir(), "/spanlight' ", arguments, " >&2");
    const pid_t child = fork();
    if (child == 0) {
      dup2(ends[1], STDERR_FILENO);
      execl("/bin/sh", "sh", "-c", line.c_str(), nullptr);
      _exit(127);
    }
    close(ends[1]);
    const auto has_mapped_model = [&] {
      std::ifstream maps(cat("/proc/", child, "/maps"));
      const std::string text(std::istreambuf_iterator<char>(maps), {});
      return text.find(folder.path("model.pt2")) != std::string::npos;
    };
    for (int tries = 0; tries < 6000 && !has_mapped_model(); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    change();
    Outcome outcome;
    for (LineReader reader(ends[0]); const auto said = reader.next();) outcome.err += *said;
    close(ends[0]);
    waitpid(child, &outcome.status, 0);
    outcome.status = WIFEXITED(outcome.status) ? WEXITSTATUS(outcome.status) : -1;
    return outcome;
  }

  ScratchFolder folder;
};

TEST_F(FilesInUse, AreRefusedAsAnyOutputOfRun) {
  fs::create_hard_link(folder.path("model.pt2"), folder.path("hard"));
  fs::create_symlink("named.npz", folder.path("soft"));
  for (const char* flag : {"--outputs", "--trace", "--csv"}) {
    for (const auto& [arguments, output, role] : std::vector<std::array<const char*, 3>>{
             {"model.pt2", "./model.pt2", "the model"},
             {"model.pt2", "hard", "the model"},
             {"model.pt2 --inputs named.npz", "soft", "the input file"},
             {"model.pt2 --inputs image=soft", "named.npz", "the input file"},
             {"model.pt2 --load-ops ops.so", "ops.so", "the op library"},
             {"model.pt2 --workspace study", "study", "the workspace"},
             {"study", "study", "the workspace"},
             {"study", "model.pt2", "the model"},
             {"study", "named.npz", "the input file"},
             {"study", "ops.so", "the op library"}})
      expect_refusal(cat("run ", arguments, ' ', flag, ' ', output), cat("' is ", role, " itself"));
  }
  expect_refusal("run model.pt2 --outputs new --csv ./new", "both --outputs ('new') and --csv ('./new')");
  expect_refusal("run model.pt2 --trace " + scratch("out"), "both the printed results");
}

TEST_F(FilesInUse, AreRefusedAsOutputsOfRenderEmitAndExport) {
  fs::create_symlink("model.pt2", folder.path("graph.svg"));
  expect_refusal("render model.pt2 -o graph.svg", "is the model itself");
  expect_refusal("emit model.pt2 --as loops -o model.pt2", "is the model itself");
  folder.copy(folder.path("study"), "index.json");
  expect_refusal("emit index.json --as loops -o .", "is the workspace itself");

  ASSERT_EQ(command("emit model.pt2 --as loops -o code").status, 0);
  ASSERT_EQ(command("emit model.pt2 --as loops -o code").status, 0);
  // The last kernel's file, so that the others would have been written before it.
  fs::remove(folder.path("code/index.json"));
  const fs::path last =
      std::ranges::max(std::vector<fs::path>(fs::directory_iterator(folder.path("code")), {}));
  fs::remove_all(folder.path("code"));
  fs::create_directory(folder.path("code"));
  fs::create_symlink("../model.pt2", last);
  expect_refusal("emit model.pt2 --as loops -o code", "is the model itself");

  folder.write("net.py", "build = None\n");
  for (const char* output : {"./net.py", "graph.svg", "named.npz"})
    expect_refusal(cat("export net.py:build --weights model.pt2 --inputs named.npz -o ", output),
                   "overwrite");
}

TEST_F(FilesInUse, LeaveDevicesAndStreamsToAnyNumberOfOutputs) {
  for (const char* place : {"/dev/null", "/dev/stdout", "/dev/stderr"}) {
    const Outcome outcome =
        command(cat("run model.pt2 --repeat 1 --outputs ", place, " --trace ", place, " --csv ", place));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
}

TEST_F(FilesInUse, ThatChangeDuringACommandStopItWithNothingWritten) {
  const auto truncate = [this](const char* name) { fs::resize_file(folder.path(name), 0); };
  const auto overwrite = [this](const char* name) {
    const std::string same_size(fs::file_size(folder.path(name)), '\x3f');
    std::fstream(folder.path(name), std::ios::in | std::ios::out) << same_size;
  };
  const auto replace = [this](const char* name) {
    fs::rename(folder.copy(folder.path(name), "next"), folder.path(name));
  };
  const auto expect_stop = [this](const char* verb, const char* name,
                                  const std::function<void(const char*)>& change) {
    restore();
    // The change must get a later date, however coarse the file system's clock.
    fs::last_write_time(folder.path(name), fs::last_write_time(folder.path(name)) - std::chrono::hours(1));
    const Outcome outcome =
        changing_during(cat(verb, " model.pt2 --inputs named.npz"), [&] { change(name); });
    EXPECT_EQ(outcome.status, 1) << verb;
    EXPECT_THAT(outcome.err,
                testing::EndsWith(cat("error: '", name,
                                      "' changed while it was being read; try again once it is complete.")))
        << verb;
    EXPECT_EQ(contents().size(), 4U) << verb;
  };
  const char* run = "run --repeat 1 --outputs out.npz --trace trace.json --csv kernels.csv";
  for (const char* name : {"model.pt2", "named.npz"}) {
    expect_stop(run, name, truncate);
    expect_stop(run, name, overwrite);
    expect_stop(run, name, replace);
  }
  for (const char* verb : {"inspect", "offloads", "verify", "emit --as loops -o code"})
    expect_stop(verb, "model.pt2", truncate);
}

TEST_F(FilesInUse, ThatAreCutShortExplainAFailedSystemCall) {
  const std::string path = folder.write("weights", std::string(1 << 16, 'w'));
  const FileWatch watch({{"the model", path}});
  const formats::Bytes bytes = formats::map_file(path);
  auto* start = reinterpret_cast<std::byte*>(const_cast<char*>(bytes.view.data()));
  const NamedTensor mapped{"weight", {{DType::UInt8, {1 << 16}}, {bytes.owner, start}}};
  fs::resize_file(path, 0);
  const auto save = [&] { write_npy(folder.path("saved"), mapped); };
  EXPECT_THAT(error_of(save), HasSubstr("Bad address"));
  EXPECT_THAT(error_of([&] { watch.explaining_failure(save); }), HasSubstr("weights' changed"));
  EXPECT_FALSE(fs::exists(folder.path("saved")));
}

TEST_F(FilesInUse, ThatAreCutShortExplainABusErrorButNoOtherCrash) {
  const auto touch_after_cut = [this](const char* watched) {
    const std::string path = folder.write("weights", "w");
    const FileWatch watch({{"the model", folder.path(watched)}});
    const formats::Bytes bytes = formats::map_file(path);
    fs::resize_file(path, 0);
    _exit(*static_cast<const volatile char*>(bytes.view.data()));
  };
  EXPECT_EXIT(touch_after_cut("weights"), testing::ExitedWithCode(1), "error: '.*weights' changed");
  EXPECT_EXIT(touch_after_cut("model.pt2"), testing::KilledBySignal(SIGBUS), "");
}

}  // namespace
}  // namespace spanlight::test
