// The window's results when its files change, and its saves onto files in use.
#include <QAbstractItemView>
#include <QAction>
#include <QFileDialog>
#include <QToolButton>
#include <csignal>

#include "tests/support/scratch_folder.h"
#include "tests/ui/window_driver.h"
#include "ui/style/theme.h"
#include "ui/window/workspace_keeper.h"

namespace spanlight::ui {
namespace {

namespace fs = std::filesystem;

class WindowFiles : public Window {
 protected:
  void run_to_end(const char* shortcut) {
    press(shortcut);
    settle();
  }

  /// Saves to a file that exists, as one who agrees to replace it.
  void save_over(const char* action, const std::string& path) {
    part<QAction>(action).trigger();
    QFileDialog* dialog = window->findChildren<QFileDialog*>().back();
    dialog->setOption(QFileDialog::DontConfirmOverwrite);
    // The dialog would take the file that it starts on over the name that is typed.
    dialog->findChild<QAbstractItemView*>("listView")->clearSelection();
    choose_file(to_qt(path));
  }

  /// Makes a change after Verify was asked for, and before the worker has begun it.
  void verify_across(const std::function<void()>& change) {
    const auto worker = static_cast<pid_t>(worker_process());
    ASSERT_GT(worker, 0);
    kill(worker, SIGSTOP);
    press("Ctrl+T");
    change();
    kill(worker, SIGCONT);
    settle();
  }

  test::ScratchFolder folder;
  const std::string model = folder.copy(path_of("net.pt2"), "model.pt2");
};

TEST_F(WindowFiles, TimesAndVerdictsAreOutdatedBeforeAnyReload) {
  start(model);
  run_to_end("Ctrl+Shift+R");
  run_to_end("Ctrl+T");
  ASSERT_FALSE(document().results.are_timings_outdated() || document().results.is_verification_outdated());
  folder.copy(path_of("training.pt2"), "model.pt2");
  wait_until([this] { return !text_of("changed_file").empty(); });
  EXPECT_TRUE(has(text_of("summary"), "(outdated)"));
  EXPECT_FALSE(part<QToolButton>("outdated").isHidden());
  EXPECT_FALSE(part<QToolButton>("accuracy_outdated").isHidden());
  EXPECT_EQ(text_of("reason"), "");
}

TEST_F(WindowFiles, AVerdictBelongsToWhatVerifyStartedWith) {
  start(model);
  verify_across([this] { document().model.set_threads(1); });
  ASSERT_NE(document().results.verification(), nullptr);
  EXPECT_TRUE(document().results.is_verification_outdated());

  const size_t kernels = document().results.verification()->kernels.size();
  verify_across([this] { folder.copy(path_of("training.pt2"), "model.pt2"); });
  EXPECT_TRUE(has(text_of("reason"), "model.pt2 has changed on disk"));
  EXPECT_EQ(document().results.verification()->kernels.size(), kernels);
}

TEST_F(WindowFiles, NoSaveReplacesTheModelOrTheWorkspaceButTheWorkspacesOwn) {
  const std::string study = folder.path("study.spanlight");
  write_workspace({.options = {.path = model}}, study);
  start(study);
  run_to_end("Ctrl+Shift+R");
  run_to_end("Ctrl+5");
  document().selection.select(Selection::of(*document().model.info()->origins.find_scope("head")));
  run_to_end("Alt+5");
  fs::create_symlink(model, folder.path("soft.svg"));
  fs::create_hard_link(study, folder.path("hard.svg"));
  const std::string before = folder.read("model.pt2") + folder.read("study.spanlight");
  for (const char* action : {"file.export_graph", "profile.export_csv", "kernel.save_code", "tensor.save"}) {
    save_over(action, folder.path("soft.svg"));
    EXPECT_TRUE(has(text_of("reason"), "is the model itself")) << action;
    save_over(action, folder.path("hard.svg"));
    EXPECT_TRUE(has(text_of("reason"), "is the workspace itself")) << action;
  }
  save_over("file.save_as", folder.path("soft.svg"));
  EXPECT_TRUE(has(text_of("reason"), "is the model itself"));
  window->findChild<WorkspaceKeeper*>()->import({.spec = "example:resnet18", .output = study});
  EXPECT_TRUE(has(text_of("reason"), "is the workspace itself"));
  EXPECT_TRUE(folder.read("model.pt2") + folder.read("study.spanlight") == before);

  document().model.set_threads(1);
  run_to_end("Ctrl+S");
  EXPECT_EQ(read_workspace(study).threads, 1);
}

}  // namespace
}  // namespace spanlight::ui
