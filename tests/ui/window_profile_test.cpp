// Drives the Profile panel's findings, groups, warnings and comparisons in the real window.
#include <QtTest/qtestkeyboard.h>
#include <sched.h>

#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QFile>
#include <QGraphicsEffect>
#include <QPushButton>
#include <QTemporaryDir>
#include <QTextBrowser>
#include <QToolButton>
#include <thread>

#include "core/support/text.h"
#include "tests/support/paths.h"
#include "tests/ui/window_driver.h"
#include "ui/charts/plot.h"
#include "ui/widgets/linked_table.h"

namespace spanlight::ui {
namespace {

class WhySlow : public Window {
 protected:
  static std::string file(const std::string& name) {
    return test::fixture_dir("profile_models") + '/' + name;
  }

  void profile() {
    press("Ctrl+Shift+R");
    settle();
    // Or the last profile's findings would still be found by their names.
    QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    require(document().results.timings() != nullptr, text_of("reason"));
  }

  void click_on(const char* name) {
    click(part<QWidget>(name), {5, 5});
    settle();
  }

  /// The cell in that column of the first row that has `key` in any.
  std::string cell(const char* table, const std::string& key, const QString& title) const {
    const QAbstractItemModel& rows = *part<QTableView>(table).model();
    int wanted = 0;
    while (!rows.headerData(wanted, Qt::Horizontal).toString().startsWith(title))
      require(++wanted < rows.columnCount(), "There is no column ", title.toStdString());
    for (int index = 0; index < rows.rowCount() * rows.columnCount(); ++index) {
      const QModelIndex at = rows.index(index / rows.columnCount(), index % rows.columnCount());
      if (at.data().toString().toStdString() == key)
        return at.siblingAtColumn(wanted).data().toString().toStdString();
    }
    return "no such row";
  }

  std::string node_text() const { return part<QTextBrowser>("node").toPlainText().toStdString(); }
  const RunReport& report() const { return document().results.timings()->report; }
};

TEST_F(WhySlow, AProfileOpensOnTheReasonWithEachKernelsBoundAndAllMemory) {
  start(file("blocks.pt2"));
  part<QAction>("run.threads.1").trigger();
  profile();
  EXPECT_EQ(part<QToolButton>("finding_title").text(), "1. Bound by reading weights");
  EXPECT_TRUE(has(text_of("finding_cause"), "12 kernels read 12.6 MB of float32 weights"));
  EXPECT_TRUE(has(text_of("finding_extent"), "most in layers.*.mlp"));
  EXPECT_EQ(cell("kernels", "model.layers.0.mlp.down", "Bound"), "memory");
  EXPECT_NE(cell("kernels", "model.layers.0.mlp.down", "Floor"), "");
  EXPECT_GT(std::stod(cell("kernels", "model.layers.0.mlp.down", "GB/s")), 0);
  EXPECT_TRUE(has(text_of("accounts"), "= weights 12.6 MB"));

  click_on("finding_title");
  EXPECT_EQ(document().selection.current().spans.size(), 12U);
  EXPECT_TRUE(part<QToolButton>("finding_title").isChecked());
  click_layer("model");
  EXPECT_FALSE(part<QToolButton>("finding_title").isChecked());
}

TEST_F(WhySlow, TimeIsGroupedByRoleClassAndOpAndNeverByAWrapper) {
  start(file("blocks.pt2"));
  profile();
  click_on("layers_view");
  EXPECT_TRUE(has(text_of("finding"), "Slowest in the model: layers."));
  auto& groupings = part<QComboBox>("groupings");
  QTest::keyClick(&groupings, Qt::Key_Down);
  EXPECT_TRUE(has(text_of("finding"), "Slowest role: layers.*.mlp ×6"));
  auto& chart = part<Plot>("chart");
  click(*chart.surface(), chart.centre_of(0), true);
  EXPECT_EQ(document().selection.current().scopes.size(), 6U);
  EXPECT_EQ(cell("groups", "layers.*.mlp.down", "Count"), "6");
  click_on("up");
  EXPECT_EQ(cell("groups", "layers.*.norm", "Count"), "6");
  QTest::keyClick(&groupings, Qt::Key_Down);
  EXPECT_EQ(cell("groups", "Linear", "Count"), "12");
  QTest::keyClick(&groupings, Qt::Key_Down);
  EXPECT_TRUE(cell("groups", "aten::gelu", "Time").starts_with("≈"));
  EXPECT_FALSE(cell("groups", "aten::layer_norm", "Time").starts_with("≈"));
}

TEST_F(WhySlow, ARemedysButtonSetsItsRuleAndRunsBothInTurn) {
  start(file("tiny.pt2"));
  const int64_t flops = document().model.statistics().by_scope.front().flops;
  add_rule("*.mlp=libtorch");
  EXPECT_EQ(document().model.statistics().by_scope.front().flops, flops) << "A call keeps its FLOPs";
  profile();
  EXPECT_TRUE(part<QPushButton>("try_remedy").text().startsWith("Try native: run in ≈"));
  click_on("try_remedy");
  EXPECT_EQ(scope_rule_texts(document().rules.current()), std::vector<std::string>{"*.mlp=native"});
  EXPECT_EQ(std::ranges::count(report().kernels, kLibTorch, &KernelProfile::backend), 0);
  EXPECT_EQ(part<QComboBox>("baselines").currentText(), "Run in turn with this profile");
  EXPECT_TRUE(has(text_of("differences"), "− offload *.mlp=libtorch"));
  EXPECT_TRUE(text_of("finding").starts_with("*.mlp (6 layers)")) << text_of("finding");
  EXPECT_EQ(part<Plot>("comparison_chart").figure().x.names.size(), 6U);
  EXPECT_FALSE(part<QWidget>("findings").graphicsEffect()->isEnabled());
  press("Ctrl+Z");
  settle();
  click_on("why_view");
  EXPECT_TRUE(part<QToolButton>("outdated").isVisible());
  EXPECT_TRUE(part<QWidget>("findings").graphicsEffect()->isEnabled()) << "It fades";
}

TEST_F(WhySlow, TryingW8ReplacesTheRuleThatKeptTheWeightsInFloat32) {
  start(file("blocks.pt2"));
  part<QAction>("run.threads.1").trigger();
  add_rule("model=float32");
  profile();
  ASSERT_TRUE(part<QPushButton>("try_remedy").text().startsWith("Try w8: run in ≈"));
  click_on("try_remedy");
  EXPECT_EQ(scope_rule_texts(document().rules.current()), std::vector<std::string>{"model=w8"});
  EXPECT_EQ(std::ranges::count(report().kernels, "w8", &KernelProfile::precision), 12);
}

TEST_F(WhySlow, ACauseThatNoRuleMendsIsNamedWithoutAButton) {
  struct Case {
    const char* model;
    const char* title;
    const char* cause;
  };
  start("");
  document().model.set_threads(2);
  for (const auto& [model, title, cause] :
       {Case{"fallback.pt2", "1. Falls back to LibTorch",
             "1 call runs in LibTorch, namely aten::special_airy_ai"},
        Case{"layout.pt2", "1. Changes of layout",
             "1 kernel moves 2.10 MB only to put elements in the order"},
        Case{"copy.pt2", "1. Copies that compute nothing", "and the slowest is concat"},
        Case{"tasks.pt2", "1. Too few tasks", "has 1 task for 2 threads"}}) {
    SCOPED_TRACE(model);
    drop(file(model));
    profile();
    EXPECT_EQ(part<QToolButton>("finding_title").text().toStdString(), title);
    EXPECT_TRUE(has(text_of("finding_cause"), cause));
    EXPECT_EQ(window->findChild<QPushButton*>("try_remedy"), nullptr);
    click_on("finding_title");
    EXPECT_EQ(document().selection.current().spans.size(), 1U);
  }
}

TEST_F(WhySlow, ALayerThatIsNotWorthItsCopiesCanGoBackToTheHost) {
  start(file("tiny.pt2"));
  add_rule("*.norm=opencl");
  profile();
  EXPECT_EQ(part<QToolButton>("finding_title").text(), "1. Copies cost more than opencl:0 gains");
  EXPECT_TRUE(has(text_of("finding_cause"), "to copy 384 B and wait for it, where on cpu:0 it would take ≈"));
  ASSERT_TRUE(part<QPushButton>("try_remedy").text().startsWith("Try cpu:0: run in ≈"));
  click_on("try_remedy");
  EXPECT_EQ(scope_rule_texts(document().rules.current()), std::vector<std::string>{"*.norm=cpu:0"});
  EXPECT_TRUE(report().copies.empty());
}

TEST_F(WhySlow, MoreTimeToMeasureGivesMoreRuns) {
  start(file("tiny.pt2"));
  part<QAction>("run.threads.1").trigger();
  profile();
  // So small a model stops at the most runs that a second may have, however busy the machine is.
  const size_t in_one_second = report().runs_ms.size();
  part<QAction>("run.seconds.3").trigger();
  profile();
  EXPECT_GT(report().runs_ms.size(), 2 * in_one_second);
}

TEST_F(WhySlow, AFusedOpsShareIsMarkedAndGetsNoVerdict) {
  start(file("tiny.pt2"));
  profile();
  click_layer("model/layers/0/mlp/act");
  EXPECT_TRUE(has(node_text(), "Time\t≈"));
  add_rule("*.0.mlp.up=libtorch");
  profile();
  EXPECT_TRUE(has(text_of("finding"), "mlp.up + fused ops: "));
  EXPECT_EQ(cell("changes", "model.layers.0.mlp.act", "Verdict"), "fused: no verdict");
  EXPECT_TRUE(cell("changes", "model.layers.0.mlp.act", "Before").starts_with("≈"));

  EXPECT_EQ(document().results.alternated_baseline(), nullptr);
  click_on("alternate");
  ASSERT_NE(document().results.alternated_baseline(), nullptr);
  EXPECT_EQ(text_of("differences"), "Now: + offload *.0.mlp.up=libtorch");
}

TEST_F(WhySlow, CompareSaysWhenTheBaselineIsAnotherFile) {
  const QTemporaryDir folder;
  const QString path = folder.filePath("net.pt2");
  QFile::copy(file("tiny.pt2").c_str(), path);
  start(path.toStdString());
  profile();
  QFile::remove(path);
  QFile::copy(file("blocks.pt2").c_str(), path);
  press("F5");
  settle();
  profile();
  EXPECT_EQ(text_of("comparison_caution"), "The baseline is another file: net.pt2");
  EXPECT_FALSE(part<QToolButton>("alternate").isVisible());
}

TEST_F(WhySlow, PeaksAreMeasuredAgainExactlyWhenAKernelBeatsThem) {
  worker_name = "rising_peaks_worker";
  start("");
  document().model.set_threads(1);
  drop(file("copy.pt2"));
  profile();
  EXPECT_EQ(report().peaks.at(0).flops_per_second, 1e6) << "A copy multiplies nothing, and so beats no peak";
  drop(file("product.pt2"));
  profile();
  ASSERT_EQ(report().threads, 1);
  EXPECT_TRUE(has(text_of("finding_cause"), "a measured peak of 2.00 TFLOP/s"));
  profile();
  EXPECT_EQ(report().peaks.at(0).flops_per_second, 2e12) << "No kernel beats the new peak";
}

/// While it lives, this thread and all that it starts share one core with a thread that never rests.
class CrowdedCore {
 public:
  CrowdedCore() {
    sched_getaffinity(0, sizeof usual_, &usual_);
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    spinner_ = std::jthread([](const std::stop_token& token) {
      while (!token.stop_requested()) {
      }
    });
  }
  CrowdedCore(const CrowdedCore&) = delete;
  CrowdedCore& operator=(const CrowdedCore&) = delete;
  ~CrowdedCore() { sched_setaffinity(0, sizeof usual_, &usual_); }

 private:
  cpu_set_t usual_{};
  std::jthread spinner_;
};

TEST_F(WhySlow, ABusyMachineIsNoticedAndTheTimeToMeasureCanBeSet) {
  if (!QFile::exists("/proc/self/schedstat")) GTEST_SKIP() << "This system does not count a thread's waits";
  const CrowdedCore crowded;
  start(file("blocks.pt2"));
  press("Ctrl+R");
  settle();
  EXPECT_TRUE(has(text_of("summary"), ", unsteady"));
  profile();
  EXPECT_TRUE(has(text_of("unsteady"), "These times are unsteady: other work took"));
  EXPECT_TRUE(part<QAction>("run.seconds.1").isChecked());
  click_on("measure_longer");
  EXPECT_TRUE(part<QAction>("run.seconds.3").isChecked());
  EXPECT_EQ(part<QPushButton>("measure_longer").text(), "Measure for 10 s");
}

}  // namespace
}  // namespace spanlight::ui
