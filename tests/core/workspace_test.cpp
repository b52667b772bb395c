#include "core/workspace/workspace.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "core/support/atomic_file.h"
#include "tests/support/error_of.h"
#include "tests/support/paths.h"

namespace spanlight::test {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

constexpr const char* kPlace = "/nowhere/studies/a.spanlight";

/// Every later release must read these files as they are, so they are never edited.
std::string frozen_text(int format = 1) {
  std::ostringstream text;
  text << std::ifstream(cat(source_dir(), "/tests/core/workspaces/format_", format, ".spanlight")).rdbuf();
  return text.str();
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

void expect_frozen_values(const Workspace& workspace) {
  const ModelOptions options{
      .path = "/nowhere/models/net.pt2",
      .program = "decode",
      .inputs_path = "/nowhere/studies/batch.npz",
      .shapes = {"x=1x3x16x16:float32"},
      .device = parse_device("opencl:0"),
      .placements = {{"head", VirtualDevice::host()}},
      .offloads = {{"blocks.*", Backend("dnnl")}},
      .optimization = 1,
      .disabled_passes = {"fuse"},
      .treat_as_eval = true,
      .input_files = {"mask=/nowhere/studies/arrays/a=b.npy", "/nowhere/studies/next.npy"},
      .seed = 7};
  EXPECT_TRUE(workspace.options == options);
  EXPECT_EQ(workspace.unconfirmed_libraries, Texts{"/nowhere/studies/ops.so"});
  EXPECT_EQ(workspace.threads, 2);
  EXPECT_TRUE(workspace.naming.by_op && workspace.naming.parser_friendly);
  EXPECT_EQ(workspace.stage, "imported");
  EXPECT_EQ(workspace.colour_by, "backend");
  EXPECT_EQ(workspace.open_scopes, (Texts{"blocks", "blocks.1"}));
  EXPECT_TRUE(workspace.selection ==
              (NamedSelection{{"blocks.1.norm"}, {{"blocks.1.act", 1}}, {"aten::conv2d_3"}}));
  ASSERT_EQ(workspace.pinned_runs.size(), 1U);
  const PinnedRun& run = workspace.pinned_runs.front();
  EXPECT_EQ(run.name, "naïve");
  EXPECT_TRUE(run.options == (ModelOptions{.path = options.path, .offloads = {{"", kLibTorch}}}));
  EXPECT_EQ(run.report.runs_ms, (std::vector{2.25, 2.5, 3.0}));
  ASSERT_EQ(run.report.layers.size(), 2U);
  EXPECT_EQ(run.report.layers[1].path, "stem");
  EXPECT_EQ(run.report.layers[1].median_ms, 0.75);
}

TEST(Workspace, ReadsFormatOneAndWhatItWrites) {
  const Workspace workspace = parse_workspace(frozen_text(), kPlace);
  expect_frozen_values(workspace);
  expect_frozen_values(parse_workspace(workspace_text(workspace, kPlace), kPlace));
  const std::string elsewhere = "/nowhere/b/c/d.json";
  const std::string text = workspace_text(workspace, elsewhere);
  EXPECT_EQ(text.find("/nowhere"), std::string::npos);
  expect_frozen_values(parse_workspace(text, elsewhere));
}

TEST(Workspace, ReadsFormatTwoAndWhatItWrites) {
  const ModelOptions options{
      .path = "/nowhere/models/net.pt2",
      .precisions = {{"", Precision::Int8}, {"blocks.*", Precision::BFloat16}, {"head", Precision::Saved}},
      .samples_path = "/nowhere/studies/samples.npz"};
  const Workspace frozen = parse_workspace(frozen_text(2), kPlace);
  for (const Workspace& workspace : {frozen, parse_workspace(workspace_text(frozen, kPlace), kPlace)}) {
    EXPECT_TRUE(workspace.options == options);
    EXPECT_EQ(workspace.colour_by, "precision");
    ASSERT_EQ(workspace.pinned_runs.size(), 1U);
    EXPECT_TRUE(workspace.pinned_runs[0].options.precisions ==
                (std::vector<PrecisionRule>{{"", Precision::W4}}));
  }
}

TEST(Workspace, ReadsFormatThreeAndWhatItWritesButTrustsNoMachine) {
  const ModelOptions options{.path = "host:~/models/net.pt2",
                             .inputs_path = "/nowhere/studies/inputs.npz",
                             .input_files = {"mask=host:/data/mask.npy"}};
  const Workspace frozen = parse_workspace(frozen_text(3), kPlace);
  for (const Workspace& workspace : {frozen, parse_workspace(workspace_text(frozen, kPlace), kPlace)}) {
    EXPECT_TRUE(workspace.options == options);
    EXPECT_TRUE(workspace.unconfirmed_machine ==
                (WorkerMachine{"me@login1", "srun --gres=gpu:1 --comment 'a b'"}));
    ASSERT_EQ(workspace.pinned_runs.size(), 1U);
    EXPECT_TRUE(workspace.pinned_runs[0].options ==
                (ModelOptions{.path = "/nowhere/models/net.pt2", .host = "gpu1"}));
    EXPECT_EQ(workspace.pinned_runs[0].report.machine, "gpu1");
  }
}

TEST(Workspace, ReadsFormatFourAndWhatItWrites) {
  const Workspace frozen = parse_workspace(frozen_text(4), kPlace);
  for (const Workspace& workspace : {frozen, parse_workspace(workspace_text(frozen, kPlace), kPlace)}) {
    EXPECT_EQ(workspace.options.calibration_samples, 4U);
    EXPECT_EQ(workspace.notes, (LayerNotes{{"", "For review"}, {"blocks.2", "Too slow,\nand noisy"}}));
    ASSERT_TRUE(workspace.tuning);
    const TunePoint& best = workspace.tuning->points.at(workspace.tuning->best.value());
    EXPECT_EQ(best.rules.at(0).reason, "It is faster.");
    EXPECT_EQ(best.held_out_error, 0.03);
    EXPECT_FALSE(workspace.tuning->points.at(2).held_out_error);
  }
  EXPECT_THROW(parse_workspace(replaced(frozen_text(4), R"("best": 1)", R"("best": 3)"), kPlace), Error);
}

TEST(Workspace, IsWrittenInTheOldestFormatThatHoldsIt) {
  const auto holds = [](const Workspace& workspace, const char* text) {
    return workspace_text(workspace, kPlace).find(text) != std::string::npos;
  };
  const Workspace old = parse_workspace(frozen_text(), kPlace);
  EXPECT_TRUE(holds(old, R"("format": 1)"));
  EXPECT_TRUE(holds({.options = old.options, .notes = {{"head", "Why?"}}}, R"("format": 4)"));
  EXPECT_FALSE(holds(old, R"("precisions")") || holds(old, R"("samples")"));
  std::vector<Workspace> newer(3, old);
  newer[0].options.precisions = {{"head", Precision::W8}};
  newer[1].options.samples_path = "/nowhere/samples.npz";
  newer[2].pinned_runs[0].options.precisions = {{"", Precision::Int8}};
  for (const Workspace& workspace : newer) EXPECT_TRUE(holds(workspace, R"("format": 2)"));
  for (const Workspace& workspace : {old, newer[0]})
    EXPECT_FALSE(holds(workspace, R"("host")") || holds(workspace, R"("launcher")") ||
                 holds(workspace, R"("machine")"));
  newer[0].options.host = "gpu1";
  newer[1].unconfirmed_machine.launcher = "srun";
  newer[2].pinned_runs[0].options.host = "gpu1";
  for (const Workspace& workspace : newer) EXPECT_TRUE(holds(workspace, R"("format": 3)"));
}

TEST(Workspace, TakesAPathForTheHostsOnlyWhereThereIsAHost) {
  EXPECT_EQ(parse_workspace(R"({"format": 1, "model": "host:m.pt2"})", kPlace).options.path,
            "/nowhere/studies/host:m.pt2");
  const Workspace oddly_named{.options = {.path = "/nowhere/studies/host:m.pt2", .host = "gpu1"}};
  EXPECT_EQ(parse_workspace(workspace_text(oddly_named, kPlace), kPlace).options.path,
            oddly_named.options.path);
  EXPECT_THROW(
      parse_workspace(R"({"format": 3, "model": "m", "options": {"host": "-oProxyCommand=x"}})", kPlace),
      Error);
}

TEST(Workspace, TakesAByteOrderMarkAndWindowsLineEnds) {
  expect_frozen_values(parse_workspace("\xEF\xBB\xBF" + replaced(frozen_text(), "\n", "\r\n"), kPlace));
}

TEST(Workspace, NeedsOnlyItsFormatAndModel) {
  const Workspace workspace =
      parse_workspace(R"({"format": 1, "model": "m.pt2", "comment": "mine"})", kPlace);
  EXPECT_TRUE(workspace.options == ModelOptions{.path = "/nowhere/studies/m.pt2"});
  EXPECT_FALSE(workspace.open_scopes);
}

TEST(Workspace, NamesWhatIsWrongWithAFile) {
  const std::string good = frozen_text();
  std::string wide = "{";
  for (int key = 0; key < 300; ++key) wide += cat('"', key, "\": 0,");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "it is empty"},
      {good.substr(0, good.size() / 2), "it is cut short"},
      {replaced(good, "\"seed\": 7,", "\"seed\": 7,,"), "line 10 is not valid JSON"},
      {replaced(good, "\"format\": 1,", R"("format": 5, "options": 0,)"),
       "has format 5, and this Spanlight reads up to 4; update"},
      {replaced(good, "\"format\"", "\"version\""), "it gives no \"format\""},
      {replaced(good, "\"model\"", "\"file\""), "it names no \"model\""},
      {replaced(good, "\"placements\"", "\"placement\""), R"("placement" is no field of "options")"},
      {replaced(good, "[\"fuse\"]", "\"fuse\""), "\"disabled_passes\" is not a list of texts"},
      {replaced(good, "\"seed\": 7", "\"seed\": -7"), "\"seed\" is not a whole number"},
      {replaced(good, "\"optimization\": 1", "\"optimization\": 1.5"),
       "\"optimization\" is not a whole number from 0 to 2"},
      {replaced(good, R"("stem", "parent": 0)", R"("stem", "parent": 9)"), "does not come after its parent"},
      {replaced(good, R"("stem", "parent": 0)", R"("stem", "parent": 1e308)"),
       "\"parent\" is not a whole number"},
      {replaced(good, R"("stem", "parent": 0)", R"("stem", "parent": 4294967296)"),
       "\"parent\" is not a whole number"},
      {replaced(good, R"("report": {)", R"("report": {"arena_bytes": -1,)"),
       "\"arena_bytes\" is not a whole number"},
      {std::string(100'000, '['), "it nests deeper than 32 levels"},
      {wide, "more than 256 fields"},
      {"[1e999]", "a number that is out of range"}};
  for (const auto& [content, expected] : cases) {
    const std::string message = error_of([&content = content] { parse_workspace(content, kPlace); });
    EXPECT_NE(message.find(expected), std::string::npos) << message;
    EXPECT_NE(message.find(kPlace), std::string::npos) << message;
  }
}

TEST(Workspace, ADamagedByteGivesAnErrorOrAWorkspaceThatCanBeSavedAgain) {
  std::mt19937 random(1);
  const std::string good = frozen_text();
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string text = good;
    text[random() % text.size()] = "\"{}[],:0-e\\ \xFF"[random() % 13];
    std::string saved;
    refused +=
        error_of([&] { saved = workspace_text(parse_workspace(text, kPlace), kPlace); }) != "(no error)" ? 1
                                                                                                         : 0;
    if (!saved.empty()) {
      EXPECT_EQ(workspace_text(parse_workspace(saved, kPlace), kPlace), saved);
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_LT(refused, 900);
}

class WorkspaceFile : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder / "deep/down"); }
  void TearDown() override { fs::remove_all(folder); }

  std::string written(const std::string& name, const std::string& content) const {
    write_file(folder / name, content);
    return folder / name;
  }

  fs::path folder = fs::canonical(testing::TempDir()) / cat("workspace_", std::random_device()());
};

TEST_F(WorkspaceFile, IsKnownByItsContent) {
  EXPECT_TRUE(is_workspace(written("мой файл.pt2", frozen_text())));
  EXPECT_TRUE(
      is_workspace(written("marked", "\xEF\xBB\xBF\r\n{\"format\":9,\"application\" :\"spanlight\"")));
  EXPECT_TRUE(is_workspace(written("least.json", R"({"model": "m.pt2", "format": 1})")));
  EXPECT_TRUE(is_workspace(written("empty.spanlight", "")));
  EXPECT_FALSE(is_workspace(written("model.spanlight", "PK\x03\x04")));
  EXPECT_FALSE(is_workspace(written("config.json", R"({"application": "another"})")));
  EXPECT_FALSE(is_workspace(written("empty.pt2", "")));
  EXPECT_FALSE(is_workspace(folder));
}

TEST_F(WorkspaceFile, FindsItsModelThroughALinkedFolderAndAfterAMove) {
  fs::create_directory_symlink(folder / "deep/down", folder / "link");
  write_workspace({.options = {.path = folder / "deep/net.pt2"}}, folder / "link/a");
  EXPECT_EQ(read_workspace(folder / "link/a").options.path, folder / "deep/net.pt2");
  fs::rename(folder / "deep", folder / "moved");
  EXPECT_EQ(read_workspace(folder / "moved/down/a").options.path, folder / "moved/net.pt2");
}

TEST_F(WorkspaceFile, IsRefusedUnreadPastTheSizeLimit) {
  const std::string path = written("large", frozen_text());
  fs::resize_file(path, kMostWorkspaceBytes + 1);
  EXPECT_NE(error_of([&] { read_workspace(path); }).find("over the limit of 64 MiB"), std::string::npos);
}

}  // namespace
}  // namespace spanlight::test
