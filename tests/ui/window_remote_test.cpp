// The window with its worker behind a real sshd.
#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QInputDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QToolButton>
#include <csignal>
#include <set>

#include "core/support/shell_words.h"
#include "tests/codegen/cuda/stand_in/location.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/ssh_server.h"
#include "tests/ui/window_driver.h"
#include "ui/style/theme.h"
#include "ui/window/workspace_keeper.h"

namespace spanlight::ui {
namespace {

namespace fs = std::filesystem;

class WindowRemote : public Window {
 protected:
  WindowRemote() {
    server.reset();
    qputenv("SPANLIGHT_SSH", server.ssh_command().c_str());
    // The dialog offers the hosts of ~/.ssh/config.
    qputenv("HOME", folder.root().c_str());
  }
  void TearDown() override {
    window.reset();
    wait_until([this] { return server.workers().empty(); });
    qunsetenv("SPANLIGHT_SSH");
    qputenv("HOME", home_);
  }

  void start_on(const WorkerMachine& machine, const std::string& path) {
    start_with({.model = on_machine({.path = path}, machine)});
    require(document().model.info() != nullptr, text_of("reason"));
  }

  QMenu& open_menu(const char* name) {
    auto& menu = part<QMenu>(name);
    emit menu.aboutToShow();
    return menu;
  }

  /// Leaves the dialog open where it refuses them.
  void type_machine(const QString& host, const QString& launcher = {}) {
    open_menu("hosts");
    part<QAction>("host.another").trigger();
    QWidget* dialog = QApplication::activeModalWidget();
    dialog->findChild<QComboBox*>("host_name")->setEditText(host);
    dialog->findChild<QLineEdit*>("launcher")->setText(launcher);
    dialog->findChild<QDialogButtonBox*>()->button(QDialogButtonBox::Ok)->click();
  }

  void pick_machine(const QString& text) {
    for (QAction* action : open_menu("hosts").actions()) {
      if (action->text() != text) continue;
      action->trigger();
      return settle();
    }
    fail("The picker lacks ", text.toStdString());
  }

  void run_to_end(const char* shortcut) {
    press(shortcut);
    settle();
  }

  /// Waits until the host is in the middle of it.
  void begin_long_run() {
    document().results.set_seconds(600);
    press("Ctrl+R");
    wait_until([this] { return activity().starts_with("Running"); });
    document().results.set_seconds(1);
  }

  std::string activity() const {
    return document().jobs.activity() != nullptr ? document().jobs.activity()->activity : "";
  }
  std::string button_text() const { return part<QToolButton>("host_button").text().toStdString(); }

  test::SshServer& server = test::SshServer::shared();
  test::ScratchFolder folder;
  const std::string model = folder.copy(path_of("net.pt2"), "net.pt2");

 private:
  QByteArray home_ = qgetenv("HOME");
};

TEST_F(WindowRemote, AModelIsProfiledOnAPickedHostAndComparedWithThisMachine) {
  server.set_profile("export LD_LIBRARY_PATH=" + shell_quoted(test::stand_in_folder()));
  start(model);
  run_to_end("Ctrl+Shift+R");
  part<QAction>("profile.pin").trigger();
  document().catalog.fetch();
  click_layer("head");
  std::set<std::string> transfers;
  QObject::connect(&document().jobs, &Jobs::activity_changed, window.get(), [&] {
    const Progress* progress = document().jobs.activity();
    if (progress != nullptr && progress->kind == Progress::Kind::Transfer)
      transfers.insert(progress->activity);
  });
  type_machine("box");
  settle();
  ASSERT_EQ(text_of("reason"), "");
  EXPECT_TRUE(transfers.contains("Copying net.pt2 to box"));
  EXPECT_EQ(button_text(), "box");
  EXPECT_EQ(selected_rows(), "head");
  EXPECT_TRUE(document().results.are_timings_outdated());

  run_to_end("Ctrl+Shift+R");
  EXPECT_EQ(server.workers().size(), 1U);
  EXPECT_FALSE(fs::exists(server.path("forwarded"))) << "The configuration's forwarding was opened";
  EXPECT_TRUE(has(text_of("summary"), " of box"));
  EXPECT_TRUE(has(part<QLabel>("accounts").text().toStdString(), " on box = kernels"));
  EXPECT_TRUE(has(text_of("differences"), "host this machine → box"));
  EXPECT_FALSE(part<QToolButton>("alternate").isVisible());
  part<QAction>("profile.pin").trigger();
  EXPECT_TRUE(has(document().results.pinned_runs().at(1).name, " on box"));

  QMenu* placements = part<QAction>("edit.place").menu();
  emit placements->aboutToShow();
  settle();
  emit placements->aboutToShow();
  const auto* second_gpu = placements->findChild<QAction*>("rule.placements.cuda:1");
  ASSERT_NE(second_gpu, nullptr);
  EXPECT_TRUE(has(second_gpu->text().toStdString(), "Stand-in 1"));

  pick_machine("This Machine");
  wait_until([this] { return server.workers().empty(); });
  transfers.clear();
  pick_machine("box");
  EXPECT_EQ(document().model.options().host, "box");
  EXPECT_TRUE(transfers.empty());
  EXPECT_EQ(document().results.pinned_runs().size(), 2U);
  window.reset();
}

TEST_F(WindowRemote, TheDialogOffersConfiguredHostsAndRefusesAnOption) {
  folder.write(".ssh/config", "Host box gpu-2 # ours\n  HostName example\nhost *.lab !x\n");
  start("");
  type_machine("-oProxyCommand=x");
  EXPECT_TRUE(has(text_of("host_problem"), "is not a host"));
  const auto& names = part<QComboBox>("host_name");
  ASSERT_EQ(names.count(), 2);
  EXPECT_EQ(names.itemText(1), "gpu-2");
  EXPECT_TRUE(document().jobs.machine().is_local());
}

TEST_F(WindowRemote, ARefusedLoginALostConnectionAndACrashLoseNoWork) {
  start_on({"box"}, model);
  add_rule("head=bfloat16");
  type_machine("stranger");
  settle();
  EXPECT_TRUE(text_of("reason").starts_with("stranger refused the login; ")) << text_of("reason");
  EXPECT_EQ(button_text(), "box");

  begin_long_run();
  server.cut_connection();
  settle();
  EXPECT_TRUE(text_of("reason").starts_with("The connection to box was lost")) << text_of("reason");
  wait_until([this] { return server.workers().empty(); });

  begin_long_run();
  kill(server.workers().at(0), SIGKILL);
  settle();
  EXPECT_EQ(text_of("reason"), "The worker on box crashed (Killed).");

  run_to_end("Ctrl+R");
  ASSERT_NE(document().results.last_run(), nullptr) << text_of("reason");
  EXPECT_EQ(document().results.last_run()->machine, "box");
  EXPECT_EQ(document().model.options().precisions.size(), 1U);
}

TEST_F(WindowRemote, StopEndsTheWorkerAndLeavesTheQueue) {
  start_on({"box"}, model);
  begin_long_run();
  ASSERT_EQ(server.workers().size(), 1U);
  press("Ctrl+.");
  wait_until([this] { return server.workers().empty(); });
  EXPECT_TRUE(fs::is_empty(server.cache() + "/scratch"));

  const std::string queue = server.add_program(
      "srun", cat("echo $$ >", shell_quoted(folder.path("job")),
                  "\necho 'srun: job 7 queued and waiting for resources' >&2\nexec sleep 600"));
  for (const char* host : {"box", ""}) {
    type_machine(host, to_qt(queue));
    wait_until([this] { return activity() == "Waiting for srun: job 7 queued and waiting for resources"; });
    const pid_t job = std::stoi(folder.read("job"));
    ASSERT_TRUE(test::is_running(job));
    press("Ctrl+.");
    wait_until([job] { return !test::is_running(job); });
    EXPECT_EQ(button_text(), "box");
  }
}

TEST_F(WindowRemote, AWorkspacesMachineWaitsForConsent) {
  const std::string launcher = server.add_program("enter", "touch \"$0.ran\"\nexec \"$@\"");
  const std::string study = folder.path("study.spanlight");
  write_workspace({.options = {.path = model, .host = "box", .launcher = launcher}}, study);
  start(study);
  EXPECT_TRUE(has(text_of("machine"), "runs this command on the host: " + launcher));
  click_button("Open on This Machine");
  settle();
  ASSERT_NE(document().model.info(), nullptr);
  EXPECT_EQ(server.logins(), 0);
  EXPECT_FALSE(window->findChild<WorkspaceKeeper*>()->has_unsaved_work());

  // Naming the host is no consent to the launcher.
  start_with({.model = {.path = model, .host = "box"}, .workspace_path = study});
  EXPECT_FALSE(fs::exists(launcher + ".ran"));
  click_button("Connect");
  settle();
  EXPECT_TRUE(fs::exists(launcher + ".ran"));
  EXPECT_EQ(text_of("machine"), "");
  EXPECT_EQ(window->windowTitle().toStdString(), "study.spanlight · net.pt2 on box via enter – Spanlight");
}

TEST_F(WindowRemote, AFileOnTheHostIsOpenedSavedAndKnownToHaveChanged) {
  const std::string there = server.home() + "/net.pt2";
  fs::copy_file(model, there, fs::copy_options::overwrite_existing);
  start("");
  type_machine("box");
  settle();
  EXPECT_TRUE(has(text_of("news"), "Connected to box"));
  part<QAction>("file.open_on_host").trigger();
  part<QInputDialog>("host_path").setTextValue("~/net.pt2");
  part<QInputDialog>("host_path").accept();
  settle();
  ASSERT_NE(document().model.info(), nullptr) << text_of("reason");
  EXPECT_FALSE(fs::exists(server.cache() + "/files"));

  part<QAction>("file.save_as").trigger();
  choose_file(to_qt(folder.path("study.spanlight")));
  EXPECT_EQ(read_workspace(folder.path("study.spanlight")).options.path, "host:~/net.pt2");

  fs::copy_file(path_of("summed.pt2"), there, fs::copy_options::overwrite_existing);
  // A new worker must know of it too.
  document().jobs.stop();
  run_to_end("Ctrl+R");
  EXPECT_EQ(text_of("reason"), "net.pt2 has changed on box; reload it (F5) first.");
  run_to_end("F5");
  EXPECT_FALSE(document().model.info()->origins.find_scope("head"));
  EXPECT_EQ(text_of("reason"), "");
}

TEST_F(WindowRemote, LocalFilesAreWatchedSentAgainAndSavedHere) {
  start_on({"box"}, model);
  click_layer("head");
  run_to_end("Alt+5");
  click_button("Run and Show");
  settle();
  part<QAction>("tensor.save").trigger();
  choose_file(to_qt(folder.path("saved.npy")));
  EXPECT_TRUE(folder.read("saved.npy").starts_with("\x93NUMPY")) << text_of("reason");

  run_to_end("Ctrl+T");
  EXPECT_TRUE(has(text_of("reason"), "This needs LibTorch, which the portable worker leaves out"));
  drop("broken.pt2");
  EXPECT_TRUE(text_of("reason").starts_with("'" + path_of("broken.pt2") + "' is not a model"))
      << text_of("reason");

  folder.copy(path_of("summed.pt2"), "net.pt2");
  wait_until([this] { return !text_of("changed_file").empty(); });
  click_button("Reload");
  settle();
  EXPECT_FALSE(document().model.info()->origins.find_scope("head"));
  EXPECT_EQ(server.logins(), 1);
}

}  // namespace
}  // namespace spanlight::ui
