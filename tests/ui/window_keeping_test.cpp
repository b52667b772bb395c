// What the window keeps: workspaces, inputs, and everything else through a fault.
#include <QtTest/qtestkeyboard.h>
#include <sys/resource.h>

#include <QAction>
#include <QDialog>
#include <QDir>
#include <QLineEdit>
#include <QLocale>
#include <QProcess>
#include <QRadioButton>
#include <QScopeGuard>
#include <QTemporaryDir>
#include <csignal>

#include "core/support/atomic_file.h"
#include "tests/support/paths.h"
#include "tests/ui/test_model.h"
#include "tests/ui/window_driver.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

using Texts = std::vector<std::string>;

bool is_alive(qint64 process) { return process > 0 && kill(static_cast<pid_t>(process), 0) == 0; }

class Keeping : public Window {
 protected:
  std::string file(const char* name) const { return folder.filePath(name).toStdString(); }
  std::string copy_of(const char* model, const char* name) const {
    QFile::remove(to_qt(file(name)));
    QFile::copy(to_qt(path_of(model)), to_qt(file(name)));
    return file(name);
  }
  std::string content_of(const char* name) const {
    QFile opened(to_qt(file(name)));
    return opened.open(QIODevice::ReadOnly) ? opened.readAll().toStdString() : "";
  }
  void save_as(const char* name) {
    press("Ctrl+Shift+S");
    choose_file(folder.filePath(name));
  }
  void answer(const char* button) {
    click_button(button);
    settle();
    settle();
  }
  std::string title() const { return window->windowTitle().toStdString(); }
  Shape output_shape() const { return document().model.info()->outputs.front().type->shape; }
  void kill_worker() const {
    const qint64 worker = worker_process();
    require(worker > 0, "No worker runs");
    kill(static_cast<pid_t>(worker), SIGKILL);
  }
  void wait_for_activity(const char* activity) {
    wait_until([&] {
      return document().jobs.activity() == nullptr || document().jobs.activity()->activity == activity;
    });
    require(document().jobs.activity() != nullptr, "The job ended: ", text_of("reason"));
  }

  QTemporaryDir folder;
};

TEST_F(Keeping, AWorkspaceBringsBackRulesBoxesSelectionAndPinnedRuns) {
  start(copy_of("net.pt2", "net.pt2"));
  press("Ctrl+Shift+R");
  settle();
  document().results.pin_run("before");
  const double median = document().results.pinned_runs().front().report.median_ms;
  type_rule("blocks.2=dnnl");
  click_layer("blocks");
  click(*graph().viewport(), corner_of(*item("1")) + QPoint(12, 10));
  click_layer("blocks/4/act/call 2");
  press("Ctrl+[");
  settle();
  const std::string stage = document().model.stage()->name();
  EXPECT_EQ(title(), "*net.pt2 – Spanlight");
  press("Ctrl+S");
  choose_file(folder.filePath("моя работа"));
  EXPECT_EQ(title(), "моя работа.spanlight · net.pt2 – Spanlight");
  EXPECT_TRUE(has(content_of("моя работа.spanlight"), "\"model\": \"net.pt2\""));
  EXPECT_TRUE(window->close());

  start("");
  EXPECT_EQ(text_of("recovery"), "");
  answer("моя работа.spanlight");
  EXPECT_EQ(title(), "моя работа.spanlight · net.pt2 – Spanlight");
  EXPECT_EQ(spellings(document().model.options().offloads), Texts{"blocks.2=dnnl"});
  EXPECT_EQ(document().model.stage()->name(), stage);
  EXPECT_EQ(selected_rows(), "call 2");
  EXPECT_TRUE(item("1")->is_open);
  EXPECT_FALSE(item("3")->is_open);
  ASSERT_EQ(document().results.pinned_runs().size(), 1U);
  EXPECT_EQ(document().results.pinned_runs().front().report.median_ms, median);
  EXPECT_TRUE(document().results.pinned_runs().front().options.offloads.empty());
}

TEST_F(Keeping, FlagsGoOnTopOfAWorkspaceWhoseLibrariesWaitForConsent) {
  write_workspace({.options = {.path = path_of("net.pt2"), .op_libraries = {file("ops.so")}},
                   .selection = {.scopes = {"head"}}},
                  file("a"));
  start_with({.model = {.path = path_of("net.pt2"), .offloads = offloads({"stem=dnnl"})},
              .workspace_path = file("a")});
  EXPECT_EQ(selected_rows(), "head");
  EXPECT_EQ(spellings(document().model.options().offloads), Texts{"stem=dnnl"});
  EXPECT_TRUE(has(text_of("libraries"), "ops.so. Loading a library runs its code."));
  EXPECT_EQ(text_of("reason"), "");
  answer("Load");
  EXPECT_TRUE(has(text_of("reason"), "ops.so"));
}

TEST_F(Keeping, TheCommandLineRendersWhatTheWindowSaved) {
  start("net.pt2");
  save_as("a");
  EXPECT_EQ(QProcess::execute(to_qt(test::bin_dir() + "/spanlight"),
                              {"render", folder.filePath("a.spanlight"), "-o", folder.filePath("a.svg")}),
            0);
  EXPECT_TRUE(has(content_of("a.svg"), "stem"));
}

TEST_F(Keeping, AMovedModelCanBeLocatedAndLostInputsLeftOut) {
  write_workspace({.options = {.path = file("gone.pt2"),
                               .inputs_path = file("gone.npz"),
                               .offloads = offloads({"head=dnnl"})}},
                  file("a.json"));
  start(file("a.json"));
  EXPECT_TRUE(has(text_of("missing_file"), "gone.pt2"));
  click_button("Locate the Model…");
  choose_file(to_qt(copy_of("net.pt2", "found.pt2")));
  EXPECT_TRUE(has(text_of("missing_file"), "gone.npz"));
  answer("Open Without Them");
  EXPECT_EQ(text_of("missing_file"), "");
  EXPECT_EQ(title(), "*a.json · found.pt2 – Spanlight");
  press("Ctrl+S");
  EXPECT_TRUE(read_workspace(file("a.json")).options ==
              (ModelOptions{.path = document().model.options().path, .offloads = offloads({"head=dnnl"})}));
}

TEST_F(Keeping, UnsavedRulesAreAskedAboutBeforeClosingOrOpeningAnother) {
  start(copy_of("net.pt2", "net.pt2"));
  type_rule("head=dnnl");
  EXPECT_FALSE(window->close());
  answer("Cancel");
  drop("training.pt2");
  answer("Cancel");
  EXPECT_EQ(title(), "*net.pt2 – Spanlight");

  write_workspace({.options = {.path = path_of("net.pt2"), .inputs_path = file("gone.npz")}}, file("b"));
  drop(file("b"));
  answer("&Don't Save");
  type_rule("stem=dnnl");
  answer("Open Without Them");
  answer("Cancel");
  press("Ctrl+Z");
  settle();

  drop("training.pt2");
  click_button("Save");
  choose_file(folder.filePath("kept"));
  EXPECT_EQ(title(), "training.pt2 – Spanlight");
  EXPECT_EQ(spellings(read_workspace(file("kept.spanlight")).options.offloads), Texts{"head=dnnl"});

  type_rule("0=dnnl");
  window->close();
  answer("&Don't Save");
  EXPECT_FALSE(window->isVisible());
  start("");
  EXPECT_EQ(text_of("recovery"), "");
}

TEST_F(Keeping, UnsavedRulesOutlastAWindowThatNeverClosed) {
  start("net.pt2");
  type_rule("head=dnnl");
  {
    const MainWindow second({.make_transport = local_worker("none")});
    EXPECT_EQ(second.findChild<QObject*>("recovery"), nullptr);
  }
  start("");
  EXPECT_TRUE(has(text_of("recovery"), "unsaved work on net.pt2"));
  answer("Restore");
  EXPECT_EQ(spellings(document().model.options().offloads), Texts{"head=dnnl"});
  EXPECT_EQ(text_of("recovery"), "");
  start("");
  answer("Discard");
  start("");
  EXPECT_EQ(text_of("recovery"), "");
}

TEST_F(Keeping, ASaveThatFailsLeavesTheOldWorkspaceAndTheWindowOpen) {
  start("net.pt2");
  save_as("a");
  const std::string old = content_of("a.spanlight");
  type_rule("head=dnnl");
  window->close();
  // A limit on the size of files fails a write half way, as a full disk does.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{100, usual.rlim_max};
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  answer("Save");
  setrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, handler);
  EXPECT_TRUE(has(text_of("reason"), "a.spanlight"));
  EXPECT_TRUE(window->isVisible());
  EXPECT_TRUE(title().starts_with('*'));
  EXPECT_EQ(content_of("a.spanlight"), old);
  EXPECT_EQ(QDir(folder.path()).entryList(QDir::Files | QDir::Hidden).size(), 1);
  press("Ctrl+S");
  EXPECT_EQ(text_of("reason"), "");
  EXPECT_TRUE(has(content_of("a.spanlight"), "head=dnnl"));
}

TEST_F(Keeping, AModelThatChangesOnDiskOffersAReloadAndIsNeverMixedWithTheOld) {
  start_with({.model = {.path = copy_of("net.pt2", "model.pt2"), .disabled_passes = {"fuse"}}});
  copy_of("training.pt2", "model.pt2");
  wait_until([this] { return !text_of("changed_file").empty(); });
  press("Ctrl+Shift+R");
  settle();
  EXPECT_TRUE(has(text_of("reason"), "model.pt2 has changed on disk"));
  EXPECT_EQ(document().results.timings(), nullptr);
  answer("Reload");
  EXPECT_EQ(text_of("changed_file"), "");
  EXPECT_EQ(output_shape(), (Shape{2, 2}));
  EXPECT_EQ(document().model.options().disabled_passes, Texts{"fuse"});
}

TEST_F(Keeping, AModelThatIsReplacedWhileItOpensIsReadAgain) {
  start("net.pt2");
  copy_of("training.pt2", "next.pt2");
  drop(copy_of("net.pt2", "model.pt2"), false);
  ASSERT_EQ(rename(file("next.pt2").c_str(), file("model.pt2").c_str()), 0);
  settle();
  EXPECT_EQ(output_shape(), (Shape{2, 2})) << text_of("reason");
  EXPECT_TRUE(document().model.changed_files().empty());
}

TEST_F(Keeping, AWorkspaceBringsBackPrecisionRulesTheirColouringAndTheirSamples) {
  start_with(
      {.model = {.path = copy_of("net.pt2", "net.pt2"), .samples_path = copy_of("samples.npz", "some.npz")}});
  type_rule("blocks=int8");
  save_as("study");
  const ModelOptions saved = document().model.options();
  EXPECT_EQ(read_workspace(file("study.spanlight")).colour_by, "precision");
  drop("training.pt2");
  document().appearance.set_colour_by(ColourBy::Device);
  drop(file("study.spanlight"));
  EXPECT_TRUE(document().model.options() == saved) << text_of("reason");
  EXPECT_EQ(document().appearance.colour_by(), ColourBy::Precision);

  drop("training.pt2");
  QFile::remove(to_qt(file("some.npz")));
  drop(file("study.spanlight"));
  EXPECT_TRUE(has(text_of("missing_file"), "some.npz"));
  answer("Open Without Them");
  EXPECT_EQ(spellings(document().model.options().precisions), Texts{"blocks=int8"});
  EXPECT_EQ(document().model.options().samples_path, "");
}

TEST_F(Keeping, SamplesFromTheDialogCalibrateAndAreWatched) {
  start("net.pt2");
  type_rule("int8");
  const auto first_scale = [this] {
    const Graph& planned = document().model.stage()->graph();
    for (const NodePtr& node : planned.nodes()) {
      if (node->is("quantize")) return planned.producer(node->inputs[1]).uniform_value()->number();
    }
    return 0.0;
  };
  press("Ctrl+U");
  auto& field = part<QLineEdit>("samples_file");
  field.setText(to_qt(file("some.npz")));
  EXPECT_TRUE(has(text_of("inputs_problem"), "There is no file"));
  field.clear();
  QTest::keyClicks(&field, to_qt(copy_of("samples.npz", "some.npz")) + '\r');
  settle();
  ASSERT_EQ(document().model.options().samples_path, file("some.npz")) << text_of("reason");
  const double scale = first_scale();

  copy_of("loud_samples.npz", "some.npz");
  wait_until([this] { return !text_of("changed_file").empty(); });
  EXPECT_TRUE(has(text_of("changed_file"), "some.npz"));
  answer("Reload");
  EXPECT_GT(first_scale(), 10 * scale);
}

TEST_F(Keeping, NewInputsOrThreadsOutdateARun) {
  start_with({.model = {.path = path_of("scripted.pt"), .inputs_path = copy_of("rows.npy", "in")}});
  const auto run = [this] {
    press("Ctrl+R");
    settle();
  };
  run();
  EXPECT_FALSE(document().results.is_run_outdated());
  copy_of("rows.npz", "in");
  run();
  EXPECT_TRUE(has(text_of("reason"), "in has changed on disk"));
  press("F5");
  settle();
  EXPECT_EQ(output_shape(), (Shape{9, 2}));
  EXPECT_TRUE(has(text_of("summary"), "(outdated)"));
  run();
  part<QAction>("run.threads.1").trigger();
  EXPECT_TRUE(has(text_of("summary"), "(outdated)"));
  run();
  EXPECT_TRUE(text_of("summary").ends_with("on 1 thread"));
}

TEST_F(Keeping, ARuleKeepsAChangeThatIsStillBeingPlanned) {
  start("training.pt2");
  part<QAction>("model.treat_as_eval").trigger();
  type_rule("0=dnnl");
  EXPECT_TRUE(document().model.options().treat_as_eval);
  EXPECT_EQ(spellings(document().model.options().offloads), Texts{"0=dnnl"});
}

TEST_F(Keeping, OpeningAWorkspacesModelByItselfLeavesTheWorkspace) {
  QDir().mkpath(qEnvironmentVariable("SPANLIGHT_CACHE") + "/examples");
  const QString example = qEnvironmentVariable("SPANLIGHT_CACHE") + "/examples/small_bert.pt2";
  QFile::copy(to_qt(path_of("net.pt2")), example);
  start(example.toStdString());
  type_rule("head=dnnl");
  save_as("a");
  part<QAction>("file.example.small_bert").trigger();
  settle();
  EXPECT_EQ(title(), "small_bert.pt2 (random weights) – Spanlight");
  QFile::remove(example);
}

TEST_F(Keeping, InputsComeFromAShapeInAnySpellingASeedOrFiles) {
  // Here a comma between digits would be a decimal point.
  QLocale::setDefault(QLocale::German);
  const auto usual_locale = qScopeGuard([] { QLocale::setDefault(QLocale::system()); });
  start_with({.model = {.path = path_of("scripted.pt"), .shapes = {"0=1x4"}}});
  const auto give = [this](const char* source, const char* field, const std::string& text) {
    press("Ctrl+U");
    click(part<QRadioButton>(source), {6, part<QRadioButton>(source).height() / 2});
    part<QLineEdit>(field).clear();
    QTest::keyClicks(&part<QLineEdit>(field), to_qt(text) + '\r');
    settle();
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
  };
  int64_t rows = 1;
  for (const char* shape : {"2x4", "3,4", "[4, 4]", "(5,4)"}) {
    give("samples", "shape", shape);
    EXPECT_EQ(output_shape(), (Shape{++rows, 2}));
  }
  give("seeded", "seed", "42");
  EXPECT_EQ(document().model.options().seed, 42U);
  EXPECT_EQ(output_shape(), (Shape{5, 2}));
  give("archive", "archive_file", path_of("rows.npz"));
  EXPECT_EQ(output_shape(), (Shape{9, 2}));
  give("samples", "array", path_of("rows.npy"));
  EXPECT_EQ(output_shape(), (Shape{7, 2}));
  drop("rows.npz");
  EXPECT_EQ(output_shape(), (Shape{9, 2}));
  give("archive", "archive_file", file("none.npz"));
  EXPECT_TRUE(has(text_of("inputs_problem"), "There is no file"));
}

TEST_F(Keeping, AWorkerKilledInALoadOrACompileCostsOneJob) {
  start_with({.model = {.path = path_of("net.pt2"), .offloads = offloads({"head=dnnl"})}});
  click_layer("blocks/1");
  const auto expect_nothing_lost = [this] {
    settle();
    EXPECT_TRUE(has(text_of("reason"), "The worker crashed"));
    EXPECT_EQ(document().model.file_name().toStdString(), "net.pt2");
    EXPECT_EQ(spellings(document().rules.current().offloads), Texts{"head=dnnl"});
    EXPECT_EQ(selected_rows(), "1");
    EXPECT_EQ(highlighted(graph()), "conv2d relu add relu");
  };
  drop("training.pt2", false);
  kill_worker();
  expect_nothing_lost();

  // The worker's own word that it is at work comes after the window's.
  int reports = 0;
  const auto killer = QObject::connect(&document().jobs, &Jobs::activity_changed, [&] {
    if (document().jobs.activity() != nullptr && document().jobs.activity()->total > 0 && reports++ == 0)
      kill_worker();
  });
  press("Ctrl+R");
  expect_nothing_lost();
  QObject::disconnect(killer);
  EXPECT_EQ(document().results.last_run(), nullptr);

  press("Ctrl+R");
  settle();
  EXPECT_EQ(text_of("reason"), "");
  EXPECT_NE(document().results.last_run(), nullptr);
}

TEST_F(Keeping, AnEndlessRunEndsByACrashByStopOrByClosing) {
  start_with({.model = {.path = path_of("endless.pt"), .shapes = {"x=4"}}});
  document().selection.select(Selection::of(kRootScope));
  const auto run = [this] {
    press("Ctrl+R");
    wait_for_activity("Warming up");
    return worker_process();
  };
  run();
  kill_worker();
  settle();
  EXPECT_TRUE(has(text_of("reason"), "The worker crashed"));
  EXPECT_TRUE(document().selection.current() == Selection::of(kRootScope));

  qint64 worker = run();
  EXPECT_EQ(text_of("reason"), "");
  press("Ctrl+.");
  EXPECT_FALSE(is_alive(worker));
  EXPECT_EQ(document().jobs.activity(), nullptr);

  worker = run();
  EXPECT_TRUE(window->close());
  EXPECT_FALSE(is_alive(worker));
  EXPECT_EQ(worker_process(), 0);
}

TEST_F(Keeping, ABadFileShowsItsSentenceAndLeavesTheModelOpen) {
  start("net.pt2");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n", "Git LFS"},
      {"<!DOCTYPE html><html><body></body></html>", "web page"},
      {R"({"application": "spanlight", "format": 99})", "update Spanlight"},
      {R"({"application": "spanlight", "form)", "it is cut short"}};
  for (const auto& [content, expected] : cases) {
    write_file(file("<i>bad.pt2"), content);
    drop(file("<i>bad.pt2"));
    EXPECT_TRUE(has(text_of("reason"), expected));
    EXPECT_EQ(title(), "net.pt2 – Spanlight");
  }
  drop(folder.path().toStdString());
  EXPECT_TRUE(has(text_of("reason"), "folder"));
}

TEST_F(Window, AMissingWorkerIsReported) {
  worker_name = "no-such-worker";
  start("net.pt2");
  EXPECT_TRUE(has(text_of("reason"), "no-such-worker did not start"));
}

}  // namespace
}  // namespace spanlight::ui
